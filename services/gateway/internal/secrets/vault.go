// Package secrets keeps connections and variables. It finds each in the environment or else in
// the store, where it is encrypted, and tells the schedulers what they must know of connections.
// It gives a task only those that its grant covers.
package secrets

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/sluice-workflows/sluice/libs/core/secret"
	"github.com/sluice-workflows/sluice/libs/platform/api"
	"github.com/sluice-workflows/sluice/libs/platform/store"
)

// A Vault is safe for concurrent use.
type Vault struct {
	Store   *store.Secrets
	Routing *store.Routing
	Keys    *secret.Keyring
	// BuiltIn gives the URIs of connections, by id, that apply where no other has that id.
	BuiltIn map[string]func() (string, error)
	// NotifySchedulers tells the schedulers to look at the limits again.
	NotifySchedulers func()
	Log              *slog.Logger

	// publishing keeps an older reading of the connections from being stored after a newer one.
	publishing sync.Mutex
}

// An Entry is a connection or a variable that is defined.
type Entry[T any] struct {
	Name string
	// Value has its secrets.
	Value T
	// Source is the environment variable that defines it, api.SourceStored or api.SourceBuiltIn.
	Source string
	// Unreadable says why there is no Value, if there is none.
	Unreadable error
}

// A rowReader gives what is stored under a name, or store.ErrNotFound.
type rowReader func(name string) (encrypted []byte, err error)

func among(rows map[string][]byte) rowReader {
	return func(name string) ([]byte, error) {
		if encrypted, ok := rows[name]; ok {
			return encrypted, nil
		}
		return nil, store.ErrNotFound
	}
}

// A kind is what differs between connections and variables.
type kind[T any] struct {
	noun string
	// prefixes are those of the environment variables that define one, the winner first.
	prefixes []string
	parse    func(name, text string) (T, error)
	// label binds the encryption to its row.
	label func(name string) string
}

// find looks in the environment first.
func (k kind[T]) find(keys *secret.Keyring, name string, stored rowReader) (Entry[T], error) {
	if source, text, found := fromEnvironment(k.prefixes, name); found {
		value, err := k.parse(name, text)
		return Entry[T]{name, value, source, err}, nil
	}
	encrypted, err := stored(name)
	if err != nil {
		return Entry[T]{}, err
	}
	value, err := k.decrypt(keys, name, encrypted)
	return Entry[T]{name, value, api.SourceStored, err}, nil
}

func (k kind[T]) decrypt(keys *secret.Keyring, name string, encrypted []byte) (value T, err error) {
	plain, err := keys.Decrypt(k.label(name), encrypted)
	if err != nil {
		return value, fmt.Errorf("%s %q: %w", k.noun, name, err)
	}
	err = json.Unmarshal(plain, &value)
	return value, err
}

func (k kind[T]) encrypt(keys *secret.Keyring, all []T, nameOf func(T) string) (map[string][]byte, error) {
	encrypted := make(map[string][]byte, len(all))
	for _, value := range all {
		plain, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		encrypted[nameOf(value)] = keys.Encrypt(k.label(nameOf(value)), plain)
	}
	return encrypted, nil
}

// withEnvironment adds to names those that the environment defines, and sorts them.
func (k kind[T]) withEnvironment(names []string) []string {
	names = append(names, namesInEnvironment(k.prefixes)...)
	slices.Sort(names)
	return slices.Compact(names)
}

func (k kind[T]) overridden(names []string) map[string]string {
	winners := map[string]string{}
	for _, name := range names {
		if winner, _, found := fromEnvironment(k.prefixes, name); found {
			winners[name] = winner
		}
	}
	return winners
}

// A LockedError is something stored that no key opens.
type LockedError struct{ error }

func (k kind[T]) reencrypt(keys *secret.Keyring) func(string, []byte) ([]byte, error) {
	return func(name string, encrypted []byte) ([]byte, error) {
		plain, err := keys.Decrypt(k.label(name), encrypted)
		if err != nil {
			return nil, LockedError{fmt.Errorf("nothing was changed, because of the %s %q: %w; list that key, or delete the %[1]s", k.noun, name, err)}
		}
		return keys.Encrypt(k.label(name), plain), nil
	}
}

// Reencrypt puts all that is stored under the first key, or nothing, and counts it.
func (v *Vault) Reencrypt(ctx context.Context) (done api.Reencryption, err error) {
	done.Connections, done.Variables, err = v.Store.Reencrypt(ctx, connections.reencrypt(v.Keys), variables.reencrypt(v.Keys), v.reencryptTokens)
	return done, err
}
