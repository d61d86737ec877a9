package worker

// Conceal is Hide for secrets that the attempt's output may hold, but that are not shown in it.
func (l *Log) Conceal(secrets ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mask.Conceal(secrets...)
}

// NotePassedOn takes a JSON document that later tasks can read beside the output, so that they hide its secrets too.
func (l *Log) NotePassedOn(document []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mask.NotePassedOn(document)
}

// RedactData returns a part of the attempt's output without the guarded secrets. The log tells if it had any.
func (l *Log) RedactData(text string) string {
	redacted := l.Mask().RedactData(text)
	if redacted != text {
		l.Printf("the output held a secret, which has become *** for later tasks too")
	}
	return redacted
}
