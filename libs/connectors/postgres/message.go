package postgres

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-workflows/sluice/libs/base/rowdata"
)

// namesOnly lists the classes of SQLSTATE whose messages and details name objects, and quote no row.
var namesOnly = []string{"08", notSupportedClass, "21", "25", authorizationClass, "2B", "3D", "3F", "40", syntaxOrAccessClass, "53", "55", "57"}

// word gives a server's error with its detail and hint, and with a mark on whatever may be a row's values.
func word(server *pgconn.PgError) string {
	class := fmt.Sprintf("%.2s", server.Code)
	message := server.Message
	detail := sentences(server.Detail)
	hint := sentences(server.Hint)
	switch {
	case isRaised(server.Routine):
		message = mark(message)
		detail = mark(detail)
		hint = mark(hint)
	case server.Code == syntaxError && strings.Contains(message, "'"): // at or near a string
		message = rowdata.MarkQuoted(message, `"`)
	case slices.Contains(namesOnly, class):
	case class == constraintClass || class == "44" || class == "54": // 44 is a view's check, and 54 a limit
		detail = mark(detail)
	case class == dataClass:
		message = markInput(message)
		detail = mark(detail)
	default:
		message = mark(message)
		detail = mark(detail)
	}
	parts := []string{fmt.Sprintf("%s (SQLSTATE %s)", message, server.Code), detail, hint}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// wordNotice gives a notice for the log.
func wordNotice(notice *pgconn.Notice) string {
	if isRaised(notice.Routine) {
		return notice.Severity + ": " + rowdata.Mark(notice.Message)
	}
	return notice.Severity + ": " + notice.Message
}

// isRaised reports whether a message comes from a user's routine, which may put anything into it.
func isRaised(routine string) bool {
	return slices.Contains([]string{"exec_stmt_raise", "exec_stmt_assert", "PLy_output", "PLy_elog_impl"}, routine)
}

func sentences(text string) string {
	return strings.ReplaceAll(strings.TrimSuffix(text, "."), "\n", "; ")
}

func mark(text string) string {
	if text == "" {
		return ""
	}
	return rowdata.Mark(text)
}

// markInput marks the value in a message about bad data: what follows a colon, or else stands in quotes.
// A translation may have other quotes, and is then marked whole.
func markInput(message string) string {
	cause, value, found := strings.Cut(message, ": ")
	switch {
	case strings.ContainsAny(cause, "«»„“「"):
		return rowdata.Mark(message)
	case found && !strings.Contains(cause, `"`):
		return cause + ": " + rowdata.Mark(strings.TrimSuffix(strings.TrimPrefix(value, `"`), `"`))
	case found && !strings.Contains(value, `"`): // as in: invalid byte sequence for encoding "UTF8": 0xff
		return rowdata.MarkQuoted(cause, `"`) + ": " + rowdata.Mark(value)
	default:
		return rowdata.MarkQuoted(message, `"`)
	}
}
