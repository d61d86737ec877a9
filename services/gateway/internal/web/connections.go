package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// extraPrefix starts the name of a field that is one of a connection's extras.
const extraPrefix = "extra."

// A connectionForm is the fields of one type of connection, each named for where it is stored.
type connectionForm struct {
	Type, Name string
	fields     []field
}

func serverFields(port, schema string, more ...field) []field {
	fields := []field{{Name: "host", Label: "Host", Required: true}, {Name: "port", Label: "Port", Kind: "number", Placeholder: port}}
	if schema != "" {
		fields = append(fields, field{Name: "schema", Label: schema})
	}
	return append(append(fields, field{Name: "login", Label: "User"}, field{Name: "password", Label: "Password", Kind: "password"}), more...)
}

func extra(key, label string, choices ...string) field {
	if choices != nil {
		choices = append([]string{""}, choices...)
	}
	return field{Name: extraPrefix + key, Label: label, Choices: choices}
}

var connectionForms = []connectionForm{
	{"postgres", "PostgreSQL", serverFields("5432", "Database", extra("sslmode", "TLS mode", "disable", "prefer", "require", "verify-ca", "verify-full"))},
	{"iris", "InterSystems IRIS", serverFields("1972", "Namespace")},
	{"sqlserver", "SQL Server", serverFields("1433", "Database", extra("instance", "Instance"))},
	{"mysql", "MySQL or MariaDB", serverFields("3306", "Database", extra("tls", "TLS", "true", "false", "preferred", "skip-verify"))},
	{"sqlite", "SQLite", []field{{Name: "host", Label: "File", Required: true, Help: "Its path on the executors."}}},
	{"tm1", "TM1", serverFields("", "", extra("ssl", "HTTPS", "true", "false"), extra("namespace", "CAM namespace"), field{
		Name: extraPrefix + "verify", Label: "Check its certificate", Placeholder: "true", Help: "true, false, or the file of the certificates to trust.",
	})},
	{"smtp", "Mail (SMTP)", serverFields("587", "", extra("from_email", "Sender"), extra("disable_tls", "Without TLS", "true", "false"))},
	{"https", "HTTPS", serverFields("443", "Path")},
	{"http", "HTTP", serverFields("80", "Path")},
	{"mongodb", "MongoDB", serverFields("27017", "Database")},
}

// formFor gives a type that has no form of its own Airflow's fields.
func formFor(connectionType string) connectionForm {
	if i := slices.IndexFunc(connectionForms, func(f connectionForm) bool { return f.Type == connectionType }); i >= 0 {
		return connectionForms[i]
	}
	return connectionForm{connectionType, connectionType, serverFields("", "Schema")}
}

func connectionsPage(v *visit) (*view, error) {
	list, err := v.client.Connections(v.ctx)
	if err != nil {
		return nil, err
	}
	return show("connections", "Connections", "Connections", data{"Connections": list.Connections}), nil
}

func connectionPage(v *visit) (_ *view, err error) {
	c := &api.ConnectionEntry{Source: api.SourceStored, Connection: connection.Connection{Type: cmp.Or(v.Value("type"), connectionForms[0].Type)}}
	if v.ID() != "" {
		c, err = v.client.Connection(v.ctx, v.ID())
		if err != nil {
			return nil, err
		}
	}
	form := formFor(c.Type)
	if v.Problem != "" && v.Value("password")+v.Value("more") != "" {
		v.Problem = strings.TrimSuffix(v.Problem, ".") + ". Secrets are never sent back, so type the password and any further settings again."
	}
	d := data{"Connection": c, "Form": form, "Forms": connectionForms, "Fields": v.asSent(form.filled(c.Connection))}
	return show("connection", "Connections", cmp.Or(c.ID, "Add a connection"), d), nil
}

// filled shows all that is public of a connection: what has no field of its own gets a plain one.
func (form connectionForm) filled(c connection.Connection) []field {
	values := map[string]string{"host": c.Host, "schema": c.Schema, "login": c.Login, "description": c.Description}
	if c.Port != 0 {
		values["port"] = strconv.Itoa(c.Port)
	}
	for key, value := range c.Extra {
		values[extraPrefix+key] = value
	}
	limit := extra(connection.MaxConnectionsKey, "Most tasks at once")
	limit.Kind = "number"
	limit.Placeholder = "no limit"
	fields := slices.Concat(form.fields, []field{{Name: "description", Label: "Description"}, limit})
	for i, f := range fields {
		fields[i].Value = values[f.Name]
		if f.Kind == "password" && c.ID != "" {
			fields[i].Placeholder = "unchanged"
		}
		fields[i].Required = f.Required && (c.ID == "" || values[f.Name] != "")
		delete(values, f.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != "" {
			fields = append(fields, field{Name: name, Label: strings.TrimPrefix(name, extraPrefix), Value: values[name]})
		}
	}
	return fields
}

// typedConnection is the form as Airflow's JSON.
func (v *visit) typedConnection() (string, error) {
	extras := map[string]any{}
	for name := range v.r.PostForm {
		if key, isExtra := strings.CutPrefix(name, extraPrefix); isExtra && v.Value(name) != "" {
			extras[key] = v.Value(name)
		}
	}
	if more := strings.TrimSpace(v.Value("more")); more != "" {
		decoder := json.NewDecoder(strings.NewReader(more))
		decoder.UseNumber()
		if more[0] != '{' || !json.Valid([]byte(more)) || decoder.Decode(&extras) != nil {
			return "", refusal(http.StatusUnprocessableEntity, `Further settings must be a JSON object, such as {"timeout": 30}.`)
		}
	}
	document, err := json.Marshal(map[string]any{
		"conn_type": v.Value("type"), "host": strings.TrimSpace(v.Value("host")), "port": v.Value("port"), "schema": strings.TrimSpace(v.Value("schema")),
		"login": v.Value("login"), "password": v.Value("password"), "description": v.Value("description"), "extra": extras,
	})
	return string(document), err
}

func saveConnection(v *visit) (*view, error) {
	typed, err := v.typedConnection()
	if err != nil {
		return nil, err
	}
	id, save := v.ID(), v.client.AmendConnection
	if id == "" || v.Has("forget") {
		save = v.client.PutConnection
	}
	if id == "" {
		id = strings.TrimSpace(v.Value("id"))
		if _, err := v.client.Connection(v.ctx, id); err == nil {
			return nil, refusal(http.StatusConflict, "There is a connection %q already.", id)
		}
	}
	if _, err := save(v.ctx, id, typed); err != nil || !v.Has("test") {
		return redirect("/connections"), err
	}
	v.r.SetPathValue("id", id)
	clear(v.r.Form)
	if refused, ok := errors.AsType[*api.Problem](v.try(id)); ok {
		v.Problem = "Saved, but " + refused.Error()
	}
	return connectionPage(v)
}

// try leaves a notice if the connection works.
func (v *visit) try(id string) error {
	test, err := v.client.TestConnection(v.ctx, id, "")
	if err != nil {
		return err
	} else if !test.OK {
		return refusal(http.StatusOK, "%s does not work: %s", id, test.Message)
	}
	v.Notice = id + " works: " + test.Message
	return nil
}

func testConnection(v *visit) (*view, error) {
	if err := v.try(v.ID()); err != nil {
		return nil, err
	}
	return connectionsPage(v)
}

func deleteConnection(v *visit) (*view, error) {
	return redirect("/connections"), v.client.DeleteConnection(v.ctx, v.ID())
}
