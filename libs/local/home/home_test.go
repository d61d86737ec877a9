package home

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func TestCallersAtOnceGetOnePrivateSecret(t *testing.T) {
	dir, secrets := Home(filepath.Join(t.TempDir(), "new")), make([]string, 16)
	var callers sync.WaitGroup
	for i := range secrets {
		callers.Go(func() { secrets[i], _ = dir.Secret(TokenFile) })
	}
	callers.Wait()
	if distinct := slices.Compact(secrets); len(distinct) != 1 || len(distinct[0]) < 32 {
		t.Errorf("the secrets are %q", distinct)
	}
	if info, err := os.Stat(dir.Path(TokenFile)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}
