package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
	"github.com/sluice-workflows/sluice/libs/platform/api"
)

// extraPrefix starts the name of a field that is one of a connection's extras.
const extraPrefix = "extra."

// A connectionForm has the fields that a connection is likely to need, and then the rest. Each is named for where it is stored.
type connectionForm struct{ Main, More []field }

// formOfConnection shows all that is public of a connection: what has no field of its own gets a plain one.
func formOfConnection(c connection.Connection) connectionForm {
	form := connectionForm{Main: addressFields(c.Connector().Address)}
	for _, setting := range slices.Concat(c.Connector().Fields(), tasks.FieldsOf(reflect.TypeFor[connection.CommonSettings]())) {
		f := specOfField(setting).field(extraPrefix + setting.Name)
		if setting.Basic {
			form.Main = append(form.Main, f)
		} else {
			form.More = append(form.More, f)
		}
	}
	form.Main = append(form.Main, fieldSpec{Label: "Description"}.field("description"))

	values := map[string]string{"host": c.Host, "schema": c.Schema, "login": c.Login, "description": c.Description}
	if c.Port != 0 {
		values["port"] = strconv.Itoa(c.Port)
	}
	for key, value := range c.Extra {
		values[extraPrefix+key] = value
	}
	isStored := c.ID != ""
	for _, fields := range [][]field{form.Main, form.More} {
		for i, f := range fields {
			fields[i].Value = values[f.Name]
			if f.Kind == "password" && isStored {
				fields[i].Placeholder = "unchanged"
			}
			fields[i].Required = f.Required && (!isStored || values[f.Name] != "")
			delete(values, f.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name] != "" {
			form.Main = append(form.Main, field{Name: name, Label: strings.TrimPrefix(name, extraPrefix), Value: values[name]})
		}
	}
	return form
}

func addressFields(address connection.Address) []field {
	host := fieldSpec{Label: address.Host, Required: true}
	if address.IsFile {
		host.Help = "Its path on the executors."
		return []field{host.field("host")}
	}
	port := fieldSpec{Label: "Port", Type: numberValue}
	if address.Port != 0 {
		port.Default = strconv.Itoa(address.Port)
	}
	fields := []field{host.field("host"), port.field("port")}
	if address.Schema != "" {
		fields = append(fields, fieldSpec{Label: address.Schema}.field("schema"))
	}
	return append(fields, fieldSpec{Label: "User"}.field("login"), fieldSpec{Label: "Password", Type: secretValue}.field("password"))
}

// Used counts the further settings that have a value.
func (form connectionForm) Used() int {
	return len(slices.DeleteFunc(slices.Clone(form.More), func(f field) bool { return f.Value == "" }))
}

func connectionsPage(v *visit) (*view, error) {
	list, err := v.client.Connections(v.ctx)
	if err != nil {
		return nil, err
	}
	return show("connections", "Connections", "Connections", data{"Connections": list.Connections}), nil
}

func connectionPage(v *visit) (_ *view, err error) {
	c := &api.ConnectionEntry{Source: api.SourceStored, Connection: connection.Connection{Type: cmp.Or(v.Value("type"), connection.Connectors()[0].Name)}}
	if v.ID() != "" {
		c, err = v.client.Connection(v.ctx, v.ID())
		if err != nil {
			return nil, err
		}
	}
	form := formOfConnection(c.Connection)
	form.Main = v.asSent(form.Main)
	form.More = v.asSent(form.More)
	typedSecret := slices.ContainsFunc(slices.Concat(form.Main, form.More), func(f field) bool { return f.Kind == "password" && v.Value(f.Name) != "" })
	if v.Problem != "" && (typedSecret || v.Value("more") != "") {
		v.Problem = strings.TrimSuffix(v.Problem, ".") + ". Secrets are never sent back, so type them and any other extras again."
	}
	d := data{"Connection": c, "Form": form, "Connectors": connection.Connectors()}
	return show("connection", "Connections", cmp.Or(c.ID, "Add a connection"), d), nil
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
			return "", refusal(http.StatusUnprocessableEntity, `Other extras must be a JSON object, such as {"timeout": 30}.`)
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
