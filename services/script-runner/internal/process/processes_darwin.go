package process

import "golang.org/x/sys/unix"

// processes lists the ids of all processes.
func processes() (pids []int, err error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		pids = append(pids, int(all[i].Proc.P_pid))
	}
	return pids, err
}

// ended reports whether a process is a zombie.
func ended(pid int) bool {
	const zombie = 5 // SZOMB
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || process.Proc.P_stat == zombie
}

// macOS has no way to mark a process, so one that leaves its session is not found.

func setMark(int, uint64)      {}
func hasMark(int, uint64) bool { return false }
