package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sluice-workflows/sluice/libs/api"
	"github.com/sluice-workflows/sluice/libs/connection"
	"github.com/sluice-workflows/sluice/libs/store"
	"github.com/sluice-workflows/sluice/libs/tasks"
)

var notInEnvName = regexp.MustCompile(`\W`)

func envName(prefix, id string) string {
	return prefix + strings.ToUpper(notInEnvName.ReplaceAllString(id, "_"))
}

// fromEnvironment returns the first variable with one of the prefixes that is set for id.
func fromEnvironment(prefixes []string, id string) (name, value string, found bool) {
	for _, prefix := range prefixes {
		for _, name := range []string{prefix + strings.ToUpper(id), envName(prefix, id)} {
			if value, found := os.LookupEnv(name); found {
				return name, value, true
			}
		}
	}
	return "", "", false
}

// namesInEnvironment lists what the variables with one of the prefixes define, in lower case.
func namesInEnvironment(prefixes []string) (names []string) {
	for _, entry := range os.Environ() {
		variable, _, _ := strings.Cut(entry, "=")
		for _, prefix := range prefixes {
			if name, ok := strings.CutPrefix(variable, prefix); ok && name == strings.ToUpper(name) {
				names = append(names, strings.ToLower(name))
			}
		}
	}
	return names
}

// ConnectionPath names a connection in a route.
type ConnectionPath struct {
	ID string `path:"id" pattern:"^[\\w.-]+$" patternDescription:"letters, digits, _ . and -" maxLength:"250" doc:"The connection's id."`
}

// connection returns a connection with its secrets, and where it is defined.
// The error of one that is defined but cannot be read comes with its source.
func (g *gateway) connection(ctx context.Context, id string) (c connection.Connection, source string, err error) {
	c, source, err = g.anyConnection(id, func(id string) ([]byte, error) { return g.store.Connection(ctx, id) })
	return c, source, g.orNoConnection(ctx, id, err)
}

// A rowReader gives the stored row of a connection or a variable, or store.ErrNotFound.
type rowReader func(id string) (encrypted []byte, err error)

func among(rows map[string][]byte) rowReader {
	return func(id string) ([]byte, error) {
		if encrypted, ok := rows[id]; ok {
			return encrypted, nil
		}
		return nil, store.ErrNotFound
	}
}

func (g *gateway) anyConnection(id string, stored rowReader) (c connection.Connection, source string, err error) {
	c, source, err = g.ownConnection(id, stored)
	if uri := g.BuiltIn[id]; uri != nil && errors.Is(err, store.ErrNotFound) {
		text, err := uri()
		if err == nil {
			c, err = connection.Parse(id, text)
		}
		return c, api.SourceBuiltIn, err
	}
	return c, source, err
}

// ownConnection leaves out those that are built in, which may have to be started.
func (g *gateway) ownConnection(id string, stored rowReader) (c connection.Connection, source string, err error) {
	if name, text, found := fromEnvironment(connection.Prefixes, id); found {
		c, err = connection.Parse(id, text)
		return c, name, err
	}
	encrypted, err := stored(id)
	if err != nil {
		return c, "", err
	}
	c, err = g.decryptConnection(id, encrypted)
	return c, api.SourceStored, err
}

func (g *gateway) decryptConnection(id string, encrypted []byte) (c connection.Connection, err error) {
	plain, err := g.keys.Decrypt(id, encrypted)
	if err != nil {
		return c, fmt.Errorf("connection %q: %w", id, err)
	}
	err = json.Unmarshal(plain, &c)
	return c, err
}

func (g *gateway) orNoConnection(ctx context.Context, id string, err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	ids, _ := g.connectionIDs(ctx)
	hint := tasks.Suggest(id, ids)
	if hint == "" {
		hint = fmt.Sprintf("; add it with `sluice connections add`, or set %s for the gateway", envName(connection.Prefixes[0], id))
	}
	return huma.Error404NotFound(fmt.Sprintf("there is no connection %q%s", id, hint))
}

func (g *gateway) connectionIDs(ctx context.Context) ([]string, error) {
	ids, err := g.store.ConnectionIDs(ctx)
	ids = append(slices.AppendSeq(ids, maps.Keys(g.BuiltIn)), namesInEnvironment(connection.Prefixes)...)
	slices.Sort(ids)
	return slices.Compact(ids), err
}

func (g *gateway) getConnection(ctx context.Context, in *ConnectionPath) (*reply[api.ConnectionEntry], error) {
	c, source, err := g.connection(ctx, in.ID)
	if source == "" {
		return nil, err
	}
	return &reply[api.ConnectionEntry]{describeConnection(in.ID, c, source, err)}, nil
}

func describeConnection(id string, c connection.Connection, source string, unreadable error) api.ConnectionEntry {
	entry := api.ConnectionEntry{Connection: c.Public(), Source: source}
	if entry.ID = id; unreadable != nil {
		entry.Error = unreadable.Error()
	}
	return entry
}

func (g *gateway) listConnections(ctx context.Context, _ *struct{}) (*reply[api.ConnectionList], error) {
	ids, err := g.connectionIDs(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := g.store.Connections(ctx, ids)
	list := api.ConnectionList{Connections: []api.ConnectionEntry{}}
	for _, id := range ids {
		if c, source, err := g.anyConnection(id, among(rows)); source != "" {
			list.Connections = append(list.Connections, describeConnection(id, c, source, err))
		}
	}
	return &reply[api.ConnectionList]{list}, err
}

// putConnection takes the body raw, because huma's own refusals quote what they refuse.
func (g *gateway) putConnection(ctx context.Context, in *struct {
	ConnectionPath
	KeepSecrets bool   `query:"keep_secrets" doc:"Keeps the stored secrets that the body leaves out, as a reply does."`
	RawBody     []byte `contentType:"text/plain" doc:"A URI, or JSON in Airflow's form."`
},
) (*reply[api.ConnectionEntry], error) {
	c, err := connection.Parse(in.ID, string(in.RawBody))
	if err != nil {
		return nil, invalid(err)
	}
	if in.KeepSecrets {
		encrypted, err := g.store.Connection(ctx, in.ID)
		if err != nil {
			return nil, orNo("stored connection", in.ID, err)
		}
		stored, err := g.decryptConnection(in.ID, encrypted)
		if err != nil {
			return nil, err
		}
		c = c.WithSecretsOf(stored)
	}
	if strings.Contains(c.Host+" "+c.Schema, "***") {
		return nil, invalid(errors.New("*** in the address stands for a secret, which would be lost; give the whole address"))
	}
	if err := g.storeConnections(ctx, []connection.Connection{c}, true); err != nil {
		return nil, err
	}
	return g.getConnection(ctx, &in.ConnectionPath)
}

func (g *gateway) storeConnections(ctx context.Context, all []connection.Connection, overwrite bool) error {
	encrypted := make(map[string][]byte, len(all))
	for _, c := range all {
		plain, err := json.Marshal(c)
		if err != nil {
			return err
		}
		encrypted[c.ID] = g.keys.Encrypt(c.ID, plain)
	}
	if err := orTaken(g.store.PutConnections(ctx, encrypted, overwrite)); err != nil {
		return err
	}
	g.audit(ctx)
	return g.shareLimits(ctx, slices.Collect(maps.Keys(encrypted))...)
}

func (g *gateway) deleteConnection(ctx context.Context, in *ConnectionPath) (*struct{}, error) {
	if err := g.store.DeleteConnection(ctx, in.ID); err != nil {
		return nil, orNo("stored connection", in.ID, err)
	}
	g.audit(ctx)
	return nil, g.shareLimits(ctx, in.ID)
}
