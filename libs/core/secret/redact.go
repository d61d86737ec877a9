package secret

import "context"

type redactionKey struct{}

// WithRedaction gives the spans under ctx a way to leave out secrets.
func WithRedaction(ctx context.Context, redact func(string) string) context.Context {
	return context.WithValue(ctx, redactionKey{}, redact)
}

// Redact returns text as a span under ctx may hold it. Use it for whatever a template may have written.
func Redact(ctx context.Context, text string) string {
	if redact, ok := ctx.Value(redactionKey{}).(func(string) string); ok {
		return redact(text)
	}
	return text
}
