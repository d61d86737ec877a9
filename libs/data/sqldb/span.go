package sqldb

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-workflows/sluice/libs/core/secret"
)

const tracerName = "github.com/sluice-workflows/sluice/libs/data/sqldb"

// StartSpan begins a statement's span under the attempt's. The query must hold no values.
func StartSpan(ctx context.Context, verb, query string, server ...attribute.KeyValue) (context.Context, trace.Span) {
	return trace.SpanFromContext(ctx).TracerProvider().Tracer(tracerName).Start(ctx, verb,
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(server...),
		trace.WithAttributes(semconv.DBOperationName(verb), semconv.DBQueryText(fmt.Sprintf("%.4096s", secret.Redact(ctx, query)))))
}

// EndSpan leaves out the text of an error, which may quote a value.
func EndSpan(span trace.Span, err error) {
	if err != nil {
		span.SetStatus(codes.Error, "")
	}
	span.End()
}
