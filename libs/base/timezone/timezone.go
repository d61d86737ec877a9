// Package timezone finds time zones by name.
package timezone

import (
	"sync"
	"time"
)

var loaded sync.Map // name → *time.Location

// Load is [time.LoadLocation], which reads a file, done once for each name.
func Load(name string) (*time.Location, error) {
	if zone, ok := loaded.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		loaded.Store(name, zone)
	}
	return zone, err
}
