package system

import (
	"os/exec"
	"testing"
)

func TestTheShortDrill(t *testing.T) {
	t.Parallel()
	printed, err := exec.Command("go", "run", "../../scripts/drill", "-short", "-bin", binaries).CombinedOutput()
	t.Logf("%s", printed)
	if err != nil {
		t.Error(err)
	}
}
