package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/sluice-workflows/sluice/libs/data/sqldb"
	"github.com/sluice-workflows/sluice/libs/data/sqldb/sqltext"
)

// FirstRow speaks the protocol itself, since the driver has no way to set its limit on rows.
// A LIMIT around the query would change which queries are valid, and the places in errors.
func (s *session) FirstRow(ctx context.Context, statement *sqltext.Statement, sink sqldb.RowSink) (found bool, err error) {
	s.ranAuthorSQL = true
	ctx, end := s.startSpan(ctx, statement.Verb, statement.Redacted)
	defer func() { end(err) }()
	form, values, types, err := s.chooseForm(ctx, statement)
	if err != nil {
		return false, err
	}
	wire := s.conn.Frontend()
	wire.SendParse(&pgproto3.Parse{Query: form.SQL, ParameterOIDs: types})
	wire.SendBind(&pgproto3.Bind{Parameters: values})
	wire.SendDescribe(&pgproto3.Describe{ObjectType: 'P'})
	wire.SendExecute(&pgproto3.Execute{MaxRows: 1})
	wire.SendSync(&pgproto3.Sync{})
	err = wire.Flush()
	if err == nil {
		found, err = s.receiveRow(ctx, sink)
	}
	return found, place(s.explain(ctx, err), statement, form)
}

// receiveRow reads until the server is ready again, even after an error, so that the connection can be reused.
func (s *session) receiveRow(ctx context.Context, sink sqldb.RowSink) (found bool, refusal error) {
	var first row
	for {
		message, err := s.conn.ReceiveMessage(ctx)
		if err != nil {
			return false, err
		}
		switch message := message.(type) {
		case *pgproto3.RowDescription:
			names := make([]string, len(message.Fields))
			for i, field := range message.Fields {
				names[i] = string(field.Name)
				first.fields = append(first.fields, pgconn.FieldDescription{DataTypeOID: field.DataTypeOID})
			}
			sink.Columns(names)
		case *pgproto3.DataRow:
			first.values = message.Values
			found = true
			sink.Row(&first)
		case *pgproto3.ErrorResponse:
			refusal = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.ReadyForQuery:
			return found, refusal
		}
	}
}
