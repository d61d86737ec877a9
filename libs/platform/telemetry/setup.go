// Package telemetry sets up a process's logs and traces, and holds the names
// that Sluice gives to spans and their attributes.
package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// flushTimeout bounds how long a dead collector can delay an exit.
const flushTimeout = 2 * time.Second

// StartTracing exports spans if the standard OTEL_* variables name a collector.
// Call stop before exiting, to send what is left.
func StartTracing(ctx context.Context, service string) (stop func(), err error) {
	exporter, err := newExporter(ctx)
	if exporter == nil || err != nil {
		return func() {}, err
	}
	identity, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service)), resource.WithHost(), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("read OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter), sdktrace.WithResource(identity), sdktrace.WithIDGenerator(idGenerator{}))
	otel.SetTracerProvider(provider)
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { slog.Warn("cannot export traces", "error", err) }))
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			otel.Handle(err)
		}
	}, nil
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	chosen := os.Getenv("OTEL_TRACES_EXPORTER")
	isDisabled := strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || chosen == "none"
	isConfigured := chosen == "otlp" || otlpSetting("ENDPOINT") != ""
	if isDisabled || !isConfigured {
		return nil, nil
	}
	if otlpSetting("PROTOCOL") == "grpc" {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

func otlpSetting(name string) string {
	if value := os.Getenv("OTEL_EXPORTER_OTLP_TRACES_" + name); value != "" {
		return value
	}
	return os.Getenv("OTEL_EXPORTER_OTLP_" + name)
}
