package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/sluice-workflows/sluice/libs/platform/telemetry"
)

const tracerName = "github.com/sluice-workflows/sluice/libs/connectors/postgres"

func serverAttributes(config *pgconn.Config) []attribute.KeyValue {
	return []attribute.KeyValue{
		semconv.DBSystemNamePostgreSQL,
		semconv.DBNamespace(config.Database),
		semconv.ServerAddress(config.Host),
		semconv.ServerPort(int(config.Port)),
	}
}

// startSpan begins a statement's span under the attempt's. The query must hold
// no values. Of an error only the code is recorded, as its text may quote one.
func (s *session) startSpan(ctx context.Context, verb, query string) (_ context.Context, end func(error)) {
	ctx, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(tracerName).Start(ctx, verb,
		trace.WithSpanKind(trace.SpanKindClient),
		trace.WithAttributes(s.attributes...),
		trace.WithAttributes(semconv.DBOperationName(verb), semconv.DBQueryText(fmt.Sprintf("%.4096s", telemetry.Redact(ctx, query)))))
	return ctx, func(err error) {
		if server, ok := errors.AsType[*pgconn.PgError](err); ok {
			span.SetAttributes(semconv.DBResponseStatusCode(server.Code), semconv.ErrorTypeKey.String(server.Code))
		} else if err != nil {
			span.SetAttributes(semconv.ErrorTypeOther)
		}
		if err != nil {
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}
