//go:build race

package system

// The races that matter are in the programs, and not in the tests that drive them.
func init() { buildFlags = append(buildFlags, "-race") }
