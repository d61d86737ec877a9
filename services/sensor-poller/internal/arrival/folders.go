package arrival

import (
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// folderEvents wakes the watches whose local folders change. That only saves time: each still checks at its poke_interval.
// They share one watcher, since Linux gives a user only 128.
type folderEvents struct {
	log *slog.Logger

	mu sync.Mutex
	// watcher is made when it is first needed.
	watcher *fsnotify.Watcher
	// followers has, by folder, the channels to wake, each with the paths that concern it.
	followers map[string]map[chan struct{}]func(path string) bool
	// followed has the folders of each channel.
	followed  map[chan struct{}][]string
	hasWarned bool
}

// follow replaces the folders whose changes wake a channel, and reports whether any is new to it.
func (f *folderEvents) follow(wake chan struct{}, folders []string, concerns func(path string) bool) (hasNew bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watcher == nil && (len(folders) == 0 || !f.start()) {
		return false
	}
	before := f.followed[wake]
	for _, folder := range folders {
		if f.followers[folder] == nil {
			f.followers[folder] = map[chan struct{}]func(string) bool{}
		}
		hasNew = hasNew || f.followers[folder][wake] == nil
		f.followers[folder][wake] = concerns
		f.warnOnce(f.watcher.Add(folder)) // each time, since the folder may have been made anew
	}
	f.followed[wake] = slices.Sorted(slices.Values(folders))
	for _, folder := range before {
		if _, stays := slices.BinarySearch(f.followed[wake], folder); !stays {
			f.leave(wake, folder)
		}
	}
	if len(folders) == 0 {
		delete(f.followed, wake)
	}
	return hasNew
}

func (f *folderEvents) leave(wake chan struct{}, folder string) {
	delete(f.followers[folder], wake)
	if len(f.followers[folder]) == 0 {
		delete(f.followers, folder)
		_ = f.watcher.Remove(folder) // it may be gone
	}
}

func (f *folderEvents) start() bool {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		f.warnOnce(err)
		return false
	}
	f.watcher = watcher
	f.followers = map[string]map[chan struct{}]func(string) bool{}
	f.followed = map[chan struct{}][]string{}
	go f.dispatch(watcher)
	return true
}

func (f *folderEvents) warnOnce(err error) {
	if err != nil && !f.hasWarned {
		f.hasWarned = true
		f.log.Warn("cannot watch a folder, so its files are found at each poke_interval", "error", err)
	}
}

func (f *folderEvents) dispatch(watcher *fsnotify.Watcher) {
	for {
		select {
		case event, isOpen := <-watcher.Events:
			if !isOpen {
				return
			}
			f.wakeFor(event)
		case lost := <-watcher.Errors:
			if lost != nil {
				f.wakeAll()
			}
		}
	}
}

func (f *folderEvents) wakeFor(event fsnotify.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for wake, concerns := range f.followers[filepath.Dir(event.Name)] {
		if len(wake) == 0 && concerns(event.Name) {
			signal(wake)
		}
	}
	for wake := range f.followers[event.Name] { // the folder itself was moved or removed
		signal(wake)
	}
}

func (f *folderEvents) wakeAll() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for wake := range f.followed {
		signal(wake)
	}
}

func (f *folderEvents) close() {
	f.mu.Lock()
	watcher := f.watcher
	f.mu.Unlock()
	if watcher != nil {
		_ = watcher.Close() // nothing was written
	}
}
