// Command pgpath tells shell scripts where Sluice finds PostgreSQL's programs. It fails if there
// are none.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/sluice-workflows/sluice/libs/local/pgcluster"
)

func main() {
	installDir := flag.Bool("install-dir", false, "print where to install PostgreSQL, so that Sluice finds it")
	flag.Parse()

	locate := func() (string, error) { return pgcluster.Find(context.Background()) }
	if *installDir {
		locate = pgcluster.InstallDir
	}
	dir, err := locate()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(dir)
}
