package sftp

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

// authMethods offers the key and then the password, since some servers want both.
// With neither there is still a host key to show.
func (a account) authMethods() ([]ssh.AuthMethod, error) {
	var methods []ssh.AuthMethod
	password := a.password
	if a.PrivateKey != "" || a.KeyFile != "" {
		signer, isLocked, err := a.signer()
		if err != nil {
			return nil, err
		}
		methods = append(methods, ssh.PublicKeys(signer))
		if isLocked && a.Passphrase == "" {
			password = "" // it is the key's, and no business of the server's
		}
	}
	if password != "" {
		methods = append(methods, ssh.Password(password), ssh.KeyboardInteractive(answerWith(password)))
	}
	return methods, nil
}

// answerWith serves a server that asks for the password by a prompt.
func answerWith(password string) ssh.KeyboardInteractiveChallenge {
	return func(_, _ string, questions []string, _ []bool) ([]string, error) {
		switch len(questions) {
		case 0:
			return nil, nil
		case 1:
			return []string{password}, nil
		default:
			return nil, errors.New("the server asks for more than a password")
		}
	}
}

// signer reads the private key, and reports whether it has a passphrase.
func (a account) signer() (_ ssh.Signer, isLocked bool, _ error) {
	setting, text := "private_key", []byte(restoreLines(a.PrivateKey))
	if a.KeyFile != "" {
		var err error
		setting = "key_file"
		text, err = os.ReadFile(a.KeyFile)
		if err != nil {
			return nil, false, fmt.Errorf("key_file: %v", err) //nolint:errorlint // it must not pass for a file that the server lacks
		}
	}
	signer, err := ssh.ParsePrivateKey(text)
	isLocked = errors.As(err, new(*ssh.PassphraseMissingError))
	passphrase := cmp.Or(a.Passphrase, a.password)
	if isLocked && passphrase != "" {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	}
	switch {
	case isLocked && (passphrase == "" || errors.Is(err, x509.IncorrectPasswordError)):
		return nil, true, fmt.Errorf("the key in %s has a passphrase, and private_key_passphrase is missing or wrong", setting)
	case err != nil:
		return nil, isLocked, fmt.Errorf("%s holds no private key in OpenSSH's format or PEM; convert one of PuTTY's with puttygen (%w)", setting, err)
	default:
		return signer, isLocked, nil
	}
}

var keyOnOneLine = regexp.MustCompile(`^\s*(-----BEGIN [A-Z ]+-----)([^\n]*)(-----END [A-Z ]+-----)\s*$`)

// restoreLines mends a key whose line breaks became spaces or \n, or were dropped, as a one-line field does to them.
func restoreLines(key string) string {
	parts := keyOnOneLine.FindStringSubmatch(key)
	if parts == nil {
		return key
	}
	body := strings.Join(strings.Fields(strings.ReplaceAll(parts[2], `\n`, " ")), "\n")
	return parts[1] + "\n" + body + "\n" + parts[3] + "\n"
}
