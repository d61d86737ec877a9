package secret_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice-workflows/sluice/libs/core/secret"
)

const oldKey, newKey = "an old key of some length", "a new key of some length"

func keyring(t *testing.T, list string) *secret.Keyring {
	t.Helper()
	ring, err := secret.NewKeyring(list)
	if err != nil {
		t.Fatal(err)
	}
	return ring
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("got error %v; want one with %q", err, words)
	}
}

func TestShortKeysAreRefusedUnquoted(t *testing.T) {
	for _, list := range []string{"", "hunter2", newKey + ",hunter2", newKey + ",", "hunter2" + strings.Repeat(" ", 20)} {
		_, err := secret.NewKeyring(list)
		wantError(t, err, "SLUICE_SECRET_KEY needs at least 16 characters")
		if message := fmt.Sprint(err); strings.Contains(message, "hunter2") || strings.Contains(message, newKey) {
			t.Errorf("the error shows a key: %v", err)
		}
	}
}

func TestOnlyAnUntouchedSecretDecryptsUnderItsOwnName(t *testing.T) {
	ring := keyring(t, newKey)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.String().Draw(t, "name")
		plain := rapid.SliceOf(rapid.Byte()).Draw(t, "plain")
		encrypted := ring.Encrypt(name, plain)
		if got, err := ring.Decrypt(name, encrypted); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("got %q, %v", got, err)
		}
		if bytes.Equal(encrypted, ring.Encrypt(name, plain)) {
			t.Fatal("equal secrets can be told to be equal")
		}
		if _, err := ring.Decrypt(name+"2", encrypted); err == nil {
			t.Fatal("it decrypted under another name")
		}
		at := rapid.IntRange(0, len(encrypted)-1).Draw(t, "at")
		changed := slices.Clone(encrypted)
		changed[at] ^= rapid.ByteMin(1).Draw(t, "bits")
		for _, damaged := range [][]byte{changed, encrypted[:at]} {
			if _, err := ring.Decrypt(name, damaged); err == nil {
				t.Fatalf("%x decrypted", damaged)
			}
		}
	})
}

func TestRotation(t *testing.T) {
	before := keyring(t, oldKey)
	during := keyring(t, newKey+" , "+oldKey)
	after := keyring(t, newKey)
	for _, tc := range []struct {
		name           string
		writer, reader *secret.Keyring
		readable       bool
	}{
		{"old work while both keys are listed", before, during, true},
		{"new work once the old key is gone", during, after, true},
		{"old work once the old key is gone", before, after, false},
	} {
		_, decryptErr := tc.reader.Decrypt("c", tc.writer.Encrypt("c", []byte("pw")))
		verifyErr := tc.reader.Verify(tc.writer.Sign(secret.Grant{Expires: 1}), time.Unix(0, 0))
		for _, err := range []error{decryptErr, verifyErr} {
			if (err == nil) != tc.readable || err != nil && !strings.Contains(err.Error(), "SLUICE_SECRET_KEY") {
				t.Errorf("%s: %v", tc.name, err)
			}
		}
	}
}

// Stored secrets must outlive upgrades, so the derivation of keys and the layout are fixed.
func TestASecretStoredEarlierStillDecrypts(t *testing.T) {
	var stored []byte
	if _, err := fmt.Sscanf("efdbc40f148f0f32bbf6ff163afb558274e11114e070ce69e54f35ad00910f488184fd", "%x", &stored); err != nil {
		t.Fatal(err)
	}
	if got, err := keyring(t, oldKey).Decrypt("warehouse", stored); err != nil || string(got) != "hunter2" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAGrantHoldsUnchangedAndUntilItExpires(t *testing.T) {
	ring := keyring(t, newKey)
	expiry := time.Unix(1_800_000_000, 0)
	received := func(connections ...string) *secret.Grant {
		var g secret.Grant
		message, err := json.Marshal(ring.Sign(secret.Grant{Connections: connections, Expires: expiry.Unix()}))
		if err != nil || json.Unmarshal(message, &g) != nil {
			t.Fatalf("%s, %v", message, err)
		}
		return &g
	}
	for _, connections := range [][]string{nil, {}, {"a", "b"}} {
		if err := ring.Verify(received(connections...), expiry); err != nil {
			t.Errorf("%q: %v", connections, err)
		}
	}
	wantError(t, ring.Verify(received(), expiry.Add(time.Second)), "expired")
	wantError(t, ring.Verify(nil, expiry), "no grant")

	for name, change := range map[string]func(*secret.Grant){
		"another connection": func(g *secret.Grant) { g.Connections = append(g.Connections, "c") },
		"ids run together":   func(g *secret.Grant) { g.Connections = []string{`a" "b`} },
		"variables":          func(g *secret.Grant) { g.Variables = true },
		"longer life":        func(g *secret.Grant) { g.Expires++ },
		"no signature":       func(g *secret.Grant) { g.Signature = nil },
	} {
		t.Run(name, func(t *testing.T) {
			g := received("a", "b")
			change(g)
			wantError(t, ring.Verify(g, expiry), "not valid")
		})
	}
}

func TestAGrantCoversWhatItNames(t *testing.T) {
	named, open := secret.Grant{Connections: []string{"a"}}, secret.Grant{Connections: []string{secret.AnyConnection}}
	if !named.Covers("a") || named.Covers("b") || named.Covers(secret.AnyConnection) || !open.Covers("b") {
		t.Errorf("a: %t, b: %t, any: %t, b by any: %t", named.Covers("a"), named.Covers("b"), named.Covers(secret.AnyConnection), open.Covers("b"))
	}
}

func TestOnlyItsMailboxOpensASealedSecret(t *testing.T) {
	mine, err := secret.NewMailbox()
	other, otherErr := secret.NewMailbox()
	if err != nil || otherErr != nil {
		t.Fatal(err, otherErr)
	}
	sender, _ := secret.NewMailbox()
	sealed, err := sender.Seal(mine.Address(), []byte("hunter2"))
	if err != nil || bytes.Contains(sealed, []byte("hunter2")) {
		t.Fatalf("sealed as %q, %v", sealed, err)
	}
	if got, err := mine.Open(sealed); err != nil || string(got) != "hunter2" {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = other.Open(sealed)
	wantError(t, err, "someone else")
	_, err = mine.Open(sealed[:10])
	wantError(t, err, "someone else")
	_, err = sender.Seal(mine.Address()[1:], nil)
	wantError(t, err, "no public key")
}
