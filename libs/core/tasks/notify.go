package tasks

import (
	"reflect"
	"slices"

	"github.com/sluice-workflows/sluice/libs/base/template"
)

// SMTPDefault is the connection of a mail that names none.
const SMTPDefault = "smtp_default"

// Email is the spec of `email`.
type Email struct {
	Connection string     `json:"connection" default:"smtp_default" doc:"An smtp connection."`
	To         Recipients `json:"to" required:"true" doc:"The recipients: a list, or text with commas or semicolons between them."`
	CC         Recipients `json:"cc" basic:"true" doc:"Recipients of a copy."`
	BCC        Recipients `json:"bcc" basic:"true" doc:"Recipients whom the others do not see."`
	From       Recipients `json:"from_email" doc:"The sender, in place of the connection's."`
	ReplyTo    Recipients `json:"reply_to" doc:"Where replies go, in place of the sender."`
	Subject    string     `json:"subject" required:"true" doc:"The subject."`
	HTML       Code       `json:"html" basic:"true" doc:"The body, as HTML. Values in it are escaped."`
	Text       string     `json:"text" basic:"true" doc:"The body, as plain text."`
	Files      []Path     `json:"files" doc:"Files to attach, of 25 MB in all."`
	DefaultConnection
}

var emailType = &Type{
	Name: "email", Queue: NotifyQueue, Class: Effect, Spec: reflect.TypeFor[Email](),
	Doc: "Sends a mail.", OutputDoc: "the message's id",
}

// HTTP is the spec of `http`.
type HTTP struct {
	URL        Code              `json:"url" basic:"true" doc:"The address to call, or with connection its path."`
	Connection string            `json:"connection" doc:"An http connection, which gives the host and credentials."`
	Method     string            `json:"method" basic:"true" doc:"By default GET, or POST with a body."`
	Headers    map[string]string `json:"headers" basic:"true" doc:"Headers to send."`
	JSON       template.Value    `json:"json" basic:"true" doc:"The request's body, as JSON."`
	Form       *template.Dict    `json:"form" since:"2" doc:"In its place, the fields of a form."`
	Body       Code              `json:"body" since:"2" doc:"In its place, text. Values in it are escaped as its Content-Type needs."`
	Query      *template.Dict    `json:"query" since:"2" doc:"Keys and values for the address's query. One that is none is left out."`
	DefaultConnection
}

var httpType = &Type{
	Name: "http", Queue: NotifyQueue, Class: Effect, Spec: reflect.TypeFor[HTTP](), Check: checkHTTP,
	Doc: "Makes an HTTP request, and fails unless the answer is a success.", OutputDoc: "`status` and `body`",
}

func requireAddress(d *Draft) { d.RequireAny("url", "connection") }

func checkHTTP(d *Draft) {
	requireAddress(d)
	allowOneBody(d)
}

func allowOneBody(d *Draft) {
	bodies := []string{"json", "form", "body"}
	if slices.ContainsFunc(bodies, func(key string) bool { return d.Fields[key] != nil }) {
		d.RequireOne(bodies...)
	}
}

// EmailAlert is the spec of the task that `notify` makes of an `email` entry.
type EmailAlert struct {
	To         Recipients `json:"email" required:"true" doc:"The addresses to mail."`
	Connection string     `json:"connection" default:"smtp_default" doc:"The smtp connection to mail through."`
	// Alert is a record.Alert. The loader sets it.
	Alert template.Value `json:"alert"`
}

var emailAlertType = &Type{Name: "alert.email", Queue: NotifyQueue, Class: Effect, Internal: true, Spec: reflect.TypeFor[EmailAlert]()}

// WebhookAlert is the spec of the task that `notify` makes of any other entry.
type WebhookAlert struct {
	URL        Code   `json:"webhook" doc:"The address to post to, or with connection its path."`
	Connection string `json:"connection" doc:"An http connection, which keeps a secret address out of the workflow."`
	Format     string `json:"format" enum:"slack,teams,json" doc:"The shape of the message. By default it follows from the host."`
	// Alert is a record.Alert. The loader sets it.
	Alert template.Value `json:"alert"`
}

var webhookAlertType = &Type{Name: "alert.webhook", Queue: NotifyQueue, Class: Effect, Internal: true, Spec: reflect.TypeFor[WebhookAlert]()}
