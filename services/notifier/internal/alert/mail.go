package alert

import (
	"fmt"
	"html/template"
	"strings"
)

func (n notice) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s\n", n.Title, strings.Join(n.Context, "\n"))
	// Data is indented, so that no line of it can pass for one of the alert's own.
	indented := func(excerpt string) string { return "    " + strings.ReplaceAll(excerpt, "\n", "\n    ") + "\n" }
	for _, s := range n.Sections {
		text.WriteString("\n" + s.Heading + "\n")
		if s.Cause != "" {
			text.WriteString(indented(s.Cause))
		}
		if s.Log != "" {
			text.WriteString("\n" + logLabel + "\n" + indented(s.Log))
		}
	}
	if n.Link != "" {
		fmt.Fprintf(&text, "\n%s: %s\n", n.LinkLabel, n.Link)
	}
	return text.String()
}

// page has its styles inline, since many mail programs drop a style sheet.
var page = template.Must(template.New("alert").Parse(`<!DOCTYPE html>
<html lang="en"><body style="font-family: sans-serif; font-size: 14px; line-height: 1.4">
<h2 style="color: {{if .Bad}}#b42318{{else}}#067647{{end}}">{{.Title}}</h2>
<p>{{range .Context}}{{.}}<br>{{end}}</p>
{{- range .Sections}}
<h3>{{.Heading}}</h3>
{{with .Cause}}<pre style="white-space: pre-wrap">{{.}}</pre>{{end}}
{{with .Log}}<p>` + logLabel + `</p><pre style="white-space: pre-wrap; padding: 8px; color: #101828; background: #f2f4f7">{{.}}</pre>{{end}}
{{- end}}
{{with .Link}}<p><a href="{{.}}">{{$.LinkLabel}}</a></p>{{end}}
</body></html>
`))

func (n notice) html() (string, error) {
	var html strings.Builder
	err := page.Execute(&html, n)
	return html.String(), err
}
