// Package connectortest is the contract that every connector keeps. [Spec] holds a spec to it, and
// [Driver] the code that connects.
package connectortest

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sluice-workflows/sluice/libs/core/connection"
	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

const password = "hunter2-of-the-contract"

// Spec checks a registered connector.
func Spec(t *testing.T, connector *connection.Connector) {
	t.Helper()
	t.Run("it is described", func(t *testing.T) { isDescribed(t, connector) })
	t.Run("each of its names finds it", func(t *testing.T) { isFoundByEachName(t, connector) })
	t.Run("each setting is read", func(t *testing.T) { readsEachSetting(t, connector) })
	t.Run("its secrets are hidden", func(t *testing.T) { hidesSecrets(t, connector) })
	t.Run("other extras follow its policy", func(t *testing.T) { followsItsPolicy(t, connector) })
	t.Run("its task types are known", func(t *testing.T) { registersItsTasks(t, connector) })
}

// Driver checks that connect refuses a wrong setting by name, before it reaches for the server.
func Driver(t *testing.T, connector *connection.Connector, connect func(context.Context, connection.Connection) error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.Close() // so a driver that gets this far fails, with an error that names no setting
		}
	}()
	for name, value := range wrongSettings(connector) {
		c := example(t, connector, name, value)
		c.Host = "127.0.0.1"
		c.Port = listener.Addr().(*net.TCPAddr).Port
		if connector.Address.IsFile {
			c.Host = filepath.Join(t.TempDir(), "file")
			c.Schema = ""
		}
		message := fmt.Sprint(connect(t.Context(), c))
		if !strings.Contains(message, name) || strings.Contains(message, password) {
			t.Errorf("with %s=%s: got %s; want an error that names the setting, and has no password", name, value, message)
		}
	}
}

// wrongSettings has extras that the connector must refuse, each by itself.
func wrongSettings(connector *connection.Connector) map[string]string {
	wrong := map[string]string{}
	if connector.OtherExtras == connection.RefuseExtras {
		wrong["colour"] = "red"
	}
	for _, field := range connector.Fields() {
		if field.Enum != nil || field.Type.Kind() != reflect.String {
			wrong[field.Name] = password
		}
	}
	return wrong
}

// example is the connector's Example, with a password and extras: a name, its value, and so on.
func example(t *testing.T, connector *connection.Connector, extras ...string) connection.Connection {
	t.Helper()
	c, err := connection.Parse("example", connector.Example)
	if err != nil {
		t.Fatal(err)
	}
	c.Password = password
	c.Extra = map[string]string{}
	for pair := range slices.Chunk(extras, 2) {
		c.Extra[pair[0]] = pair[1]
	}
	return c
}

func isDescribed(t *testing.T, connector *connection.Connector) {
	if connector.Title == "" || connector.Guide == "" || connector.Address.Host == "" {
		t.Error("it needs a Title, a Guide and a label for its host")
	}
	if (connector.Queue == "") != (connector.Test == "") {
		t.Error("Queue and Test go together")
	}
	if c := example(t, connector); c.Type != connector.Name || c.Check() != nil {
		t.Errorf("its Example is of type %s, and gives %v", c.Type, c.Check())
	}
	for _, field := range connector.Fields() {
		if !strings.HasSuffix(field.Doc, ".") {
			t.Errorf("%s needs a sentence as its doc", field.Name)
		}
		if slices.Contains(connector.Ignored, field.Name) {
			t.Errorf("%s is both a setting and ignored", field.Name)
		}
	}
}

func isFoundByEachName(t *testing.T, connector *connection.Connector) {
	for _, name := range connector.Types() {
		c, err := connection.Parse("example", name+"://host")
		if err != nil || c.Connector() != connector {
			t.Errorf("%s gives the connector %s, %v", name, c.Connector().Name, err)
		}
	}
}

// validValue is one that the setting takes, and that is not its type's zero.
func validValue(field tasks.Field) string {
	switch {
	case field.Enum != nil:
		return field.Enum[0]
	case field.Type == reflect.TypeFor[bool](), field.Type == reflect.TypeFor[*bool]():
		return "true"
	case field.Type.Kind() == reflect.String:
		return "some-text"
	default:
		return "7"
	}
}

func readsEachSetting(t *testing.T, connector *connection.Connector) {
	for _, field := range connector.Fields() {
		settings := reflect.New(connector.Settings).Interface()
		err := connector.Read(example(t, connector, field.Name, validValue(field)), settings)
		if err != nil || field.In(settings).IsZero() {
			t.Errorf("%s=%s is read as %v, %v", field.Name, validValue(field), field.In(settings), err)
		}
	}
	for name, value := range wrongSettings(connector) {
		message := fmt.Sprint(example(t, connector, name, value).Check())
		if !strings.Contains(message, name) || strings.Contains(message, password) {
			t.Errorf("a wrong %s gives: %s", name, message)
		}
	}
}

// hidesSecrets also finds a setting that is hidden for its name alone, whose form would not say so.
func hidesSecrets(t *testing.T, connector *connection.Connector) {
	for _, field := range connector.Fields() {
		value := validValue(field)
		c := example(t, connector, field.Name, value)
		if needed, has := connector.OnlyWith[field.Name]; has {
			c.Extra[needed] = value
		}
		shown := c.Public()
		isHidden := shown.Extra[field.Name] == "" && slices.Contains(c.Secrets(), value)
		if isHidden != field.Secret || shown.Password != "" {
			t.Errorf("%s has the tag secret: %t, and is hidden: %t", field.Name, field.Secret, isHidden)
		}
		if restored := shown.WithSecretsOf(c); restored.Extra[field.Name] != value {
			t.Errorf("%s is lost when its form is saved", field.Name)
		}
	}
}

func followsItsPolicy(t *testing.T, connector *connection.Connector) {
	accepted := [][]string{{connection.MaxConnectionsKey, "2"}, {"colour", "red", connection.CustomExtrasKey, "colour"}, {"colour", ""}}
	for _, name := range connector.Ignored {
		accepted = append(accepted, []string{name, "1"})
	}
	for _, extras := range accepted {
		if err := example(t, connector, extras...).Check(); err != nil {
			t.Errorf("%q: %v", extras, err)
		}
	}
	c := example(t, connector, "colour", "red")
	if isRefused := c.Check() != nil; isRefused != (connector.OtherExtras == connection.RefuseExtras) {
		t.Errorf("an unknown extra gives %v", c.Check())
	}
	if c.IsHeader("colour") != (connector.OtherExtras == connection.SendAsHeaders) {
		t.Errorf("an unknown extra is a header: %t", c.IsHeader("colour"))
	}
}

func registersItsTasks(t *testing.T, connector *connection.Connector) {
	for _, taskType := range connector.Tasks {
		if tasks.Named(taskType.Name) != taskType {
			t.Errorf("%s is not registered, or another type has its name", taskType.Name)
		}
	}
}
