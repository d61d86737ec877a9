package artifact

// OverBucket lets tests put several stores, as on machines of their own, over one bucket.
var OverBucket = overBucket

// Expire does now what is otherwise done some time after a run's last use.
func (s *Store) Expire(folder string) (gone bool) {
	s.cache.mu.Lock()
	h := s.cache.leases[folder]
	s.cache.mu.Unlock()
	if h != nil {
		s.cache.evict(folder, h)
	}
	return h == nil
}
