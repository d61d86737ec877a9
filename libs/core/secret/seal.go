package secret

import (
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"golang.org/x/crypto/nacl/box"
)

const (
	keySize   = 32
	nonceSize = 24
	// maxPeers bounds the keys that a mailbox remembers. It starts afresh when it is full.
	maxPeers = 4096
)

// A Mailbox exchanges secrets that nobody else on the broker can read. It is safe for concurrent use.
type Mailbox struct {
	public, private *[keySize]byte

	mu sync.Mutex
	// shared has the key agreed with each other mailbox, since agreeing costs more than a small task does.
	shared map[[keySize]byte]*[keySize]byte
}

// NewMailbox makes a key pair that lives as long as the process.
func NewMailbox() (*Mailbox, error) {
	public, private, err := box.GenerateKey(rand.Reader)
	return &Mailbox{public: public, private: private}, err
}

// Address is the public key to seal secrets to.
func (m *Mailbox) Address() []byte { return m.public[:] }

// Seal encrypts plain for the mailbox at address, behind this one's address and a nonce.
func (m *Mailbox) Seal(address, plain []byte) ([]byte, error) {
	if len(address) != keySize {
		return nil, errors.New("the request has no public key")
	}
	var nonce [nonceSize]byte
	_, _ = rand.Read(nonce[:]) // it never fails
	return box.SealAfterPrecomputation(slices.Concat(m.Address(), nonce[:]), plain, &nonce, m.sharedWith(address)), nil
}

// Open reads what another sealed for this mailbox.
func (m *Mailbox) Open(sealed []byte) ([]byte, error) {
	if len(sealed) >= keySize+nonceSize {
		nonce := (*[nonceSize]byte)(sealed[keySize:])
		if plain, ok := box.OpenAfterPrecomputation(nil, sealed[keySize+nonceSize:], nonce, m.sharedWith(sealed[:keySize])); ok {
			return plain, nil
		}
	}
	return nil, errors.New("the answer was sealed for someone else")
}

func (m *Mailbox) sharedWith(address []byte) *[keySize]byte {
	peer := [keySize]byte(address)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shared[peer] == nil {
		if m.shared == nil || len(m.shared) >= maxPeers {
			m.shared = map[[keySize]byte]*[keySize]byte{}
		}
		m.shared[peer] = new([keySize]byte)
		box.Precompute(m.shared[peer], &peer, m.private)
	}
	return m.shared[peer]
}
