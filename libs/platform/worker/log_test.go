package worker

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestALogLosesNothingAndShowsNoSecretHoweverItIsWritten(t *testing.T) {
	const secret = "hunter2-hunter2"
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 1))
		var written, sent strings.Builder
		for written.Len() < 3*logChunkSize {
			written.WriteString([]string{secret, "é", "word ", "\n"}[random.IntN(3+int(seed%2))])
		}
		log := NewLog(func(chunk string) {
			if !utf8.ValidString(chunk) || !strings.HasSuffix(chunk, "\n") || len(chunk) > logChunkSize+len(secret)+1 {
				t.Errorf("seed %d: a chunk of %d bytes is not whole lines of text", seed, len(chunk))
			}
			sent.WriteString(chunk)
		})
		log.Hide(secret)
		for rest := written.String(); rest != ""; {
			n := min(len(rest), 1+random.IntN(5000))
			_, _ = log.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		log.Flush()
		unbroken := strings.NewReplacer("\n", "")
		if unbroken.Replace(sent.String()) != unbroken.Replace(strings.ReplaceAll(written.String(), secret, "***")) {
			t.Fatalf("seed %d: the log is not what was written, less the secret", seed)
		}
	}
}

func TestALongLineThatIsSpilledShowsNoPartOfASecret(t *testing.T) {
	const short, long = "hunter2", "hunter2-and-more"
	for before := logChunkSize - len(long); before <= logChunkSize; before++ {
		var sent strings.Builder
		log := NewLog(func(chunk string) { sent.WriteString(chunk) })
		log.Hide(short, long)
		var tracked []byte
		for _, piece := range []string{strings.Repeat(".", before) + short, long[len(short):], strings.Repeat(".", 100)} {
			tracked = log.Spill(append(tracked, piece...))
			log.Printf("...") // another stream breaks in
		}
		log.Printf("%s", tracked)
		log.Flush()
		if shown := strings.NewReplacer(".", "", "\n", "").Replace(sent.String()); shown != "***" || len(tracked) > 100+len(long) {
			t.Errorf("after %d bytes the log shows %q, and %d are held back", before, shown, len(tracked))
		}
	}
}
