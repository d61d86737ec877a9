package sftp

import (
	"strings"
	"testing"
)

func FuzzParsePins(f *testing.F) {
	f.Add("host ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA comment\n# note")
	f.Add("SHA256:" + strings.Repeat("a +/", 11))
	f.Add("AAAA = AAAA")
	f.Fuzz(func(t *testing.T, text string) {
		pinned, err := parsePins(text)
		if err != nil && pinned != nil {
			t.Errorf("%q is refused, and yet pins %v", text, pinned)
		}
		for _, one := range pinned {
			if len(one.fingerprint) != len("SHA256:")+43 || strings.Contains(one.fingerprint, " ") {
				t.Errorf("%q pins %q", text, one.fingerprint)
			}
		}
		if len(pinned.algorithms()) != len(hostKeyAlgorithms) {
			t.Errorf("%q asks for %v", text, pinned.algorithms())
		}
	})
}
