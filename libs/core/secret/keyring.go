// Package secret keeps secrets out of storage and off the wire: it encrypts them
// for Postgres, signs the grants that let a worker ask for them, and seals the answer.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
)

const minKeyLength = 16

// A Keyring holds the keys of SLUICE_SECRET_KEY. The first encrypts and signs;
// all of them decrypt and verify, which is how a key is rotated.
type Keyring struct{ keys []key }

type key struct {
	cipher  cipher.AEAD
	signing []byte
}

// NewKeyring reads a list of keys between commas.
func NewKeyring(list string) (*Keyring, error) {
	var ring Keyring
	for text := range strings.SplitSeq(list, ",") {
		text = strings.TrimSpace(text)
		if len(text) < minKeyLength {
			return nil, fmt.Errorf("SLUICE_SECRET_KEY needs at least %d characters; make one with `openssl rand -hex 32`", minKeyLength)
		}
		material, err := hkdf.Key(sha256.New, []byte(text), nil, "sluice keys v1", 64)
		if err != nil {
			return nil, err
		}
		block, err := aes.NewCipher(material[:32])
		if err != nil {
			return nil, err
		}
		aead, err := cipher.NewGCMWithRandomNonce(block)
		if err != nil {
			return nil, err
		}
		ring.keys = append(ring.keys, key{cipher: aead, signing: material[32:]})
	}
	return &ring, nil
}

// Encrypt binds plain to name, so that one row's secret cannot be moved to another.
func (r *Keyring) Encrypt(name string, plain []byte) []byte {
	return r.keys[0].cipher.Seal(nil, nil, plain, []byte(name))
}

// Decrypt undoes Encrypt.
func (r *Keyring) Decrypt(name string, encrypted []byte) ([]byte, error) {
	for _, k := range r.keys {
		if plain, err := k.cipher.Open(nil, nil, encrypted, []byte(name)); err == nil {
			return plain, nil
		}
	}
	return nil, errors.New("it was stored under a key that SLUICE_SECRET_KEY no longer lists")
}
