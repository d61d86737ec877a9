package sftp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// hostKeyAlgorithms are those that a server may prove itself with, best first.
var hostKeyAlgorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
}

// keyTypeOf gives the type of the keys that an algorithm is for.
func keyTypeOf(algorithm string) string {
	if algorithm == ssh.KeyAlgoRSASHA512 || algorithm == ssh.KeyAlgoRSASHA256 {
		return ssh.KeyAlgoRSA
	}
	return algorithm
}

// A pin is a host key that a connection accepts.
type pin struct {
	fingerprint string
	// keyType is empty if only the fingerprint was given.
	keyType string
}

type pins []pin

// A + that was pasted into a URI's query arrives as a space, so both patterns take one for the other.
var (
	fingerprintText = regexp.MustCompile(`SHA256:[A-Za-z0-9+/ ]{43}`)
	keyText         = regexp.MustCompile(`AAAA[A-Za-z0-9+/ ]+=*`)
)

// parsePins reads host_key: keys as ssh-keyscan, known_hosts or a .pub file has them, or fingerprints.
func parsePins(text string) (pins, error) {
	var all pins
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") || strings.TrimSpace(line) == "" {
			continue
		}
		found := pinsOnLine(line)
		if len(found) == 0 {
			return nil, errors.New("host_key is neither a key, such as ssh-ed25519 AAAA…, nor a fingerprint, such as SHA256:…")
		}
		all = append(all, found...)
	}
	return all, nil
}

func pinsOnLine(line string) pins {
	var found pins
	for _, fingerprint := range fingerprintText.FindAllString(line, -1) {
		found = append(found, pin{fingerprint: strings.ReplaceAll(fingerprint, " ", "+")})
	}
	for _, text := range keyText.FindAllString(line, -1) {
		if key := parseKey(text); key != nil {
			found = append(found, pin{fingerprint: ssh.FingerprintSHA256(key), keyType: key.Type()})
		}
	}
	return found
}

// parseKey reads the base64 of a key, which a comment may follow. It returns nil if that is no key.
func parseKey(text string) ssh.PublicKey {
	for words := strings.Split(text, " "); len(words) > 0; words = words[:len(words)-1] {
		wire, err := base64.StdEncoding.DecodeString(strings.Join(words, "+"))
		if err != nil {
			continue
		}
		if key, err := ssh.ParsePublicKey(wire); err == nil {
			return key
		}
	}
	return nil
}

// algorithms puts those of the pinned keys first. A server that has several keys would otherwise
// present one that is not pinned. The others follow, so that a changed key can be shown.
func (p pins) algorithms() []string {
	var pinned, others []string
	for _, algorithm := range hostKeyAlgorithms {
		if slices.ContainsFunc(p, func(one pin) bool { return one.keyType == keyTypeOf(algorithm) }) {
			pinned = append(pinned, algorithm)
		} else {
			others = append(others, algorithm)
		}
	}
	return append(pinned, others...)
}

// mayMatchBesides reports whether a pin may be for a key of another type than that one.
func (p pins) mayMatchBesides(keyType string) bool {
	return slices.ContainsFunc(p, func(one pin) bool { return one.keyType != keyType })
}

// check is an [ssh.HostKeyCallback]. It runs before any password is sent.
func (p pins) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	fingerprint := ssh.FingerprintSHA256(key)
	if slices.ContainsFunc(p, func(one pin) bool { return one.fingerprint == fingerprint }) {
		return nil
	}
	return &hostKeyError{key: key, wasPinned: len(p) > 0}
}

// A hostKeyError refuses a server, and shows the key that it presented.
type hostKeyError struct {
	key       ssh.PublicKey
	wasPinned bool
}

func (e *hostKeyError) Error() string {
	key := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(e.key)))
	fingerprint := ssh.FingerprintSHA256(e.key)
	if e.wasPinned {
		return fmt.Sprintf("the server's host key is not the one in host_key, so another machine may be answering in its place. "+
			"It presented %s. Only if its owner confirms the change, set host_key=%s", key, fingerprint)
	}
	return fmt.Sprintf("the server's host key is not pinned. It presented %s. Check that with its owner, and add the setting host_key=%s", key, fingerprint)
}

// Permanent keeps the task from being retried.
func (*hostKeyError) Permanent() bool { return true }
