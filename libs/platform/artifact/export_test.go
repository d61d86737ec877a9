package artifact

// OverBucket lets tests put several stores, as on machines of their own, over one bucket.
var OverBucket = overBucket

// Expire does now what is otherwise done some time after a run's last use.
func (s *Store) Expire(folder string) (gone bool) {
	s.copies.mu.Lock()
	h := s.copies.holds[folder]
	s.copies.mu.Unlock()
	if h != nil {
		s.copies.drop(folder, h)
	}
	return h == nil
}
