package scope

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestThoseWhoAskDuringAFetchShareTheNextOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c convoy[int]
		fetches, finish, got := 0, make(chan struct{}), make(chan int, 4)
		fetch := func() (int, error) {
			fetches++
			<-finish
			return fetches, nil
		}
		for range 4 {
			go func() {
				n, _ := c.join(t.Context(), "db", fetch)
				got <- n
			}()
			synctest.Wait()
		}
		gone, leave := context.WithCancel(t.Context())
		leave()
		if _, err := c.join(gone, "db", fetch); err == nil {
			t.Error("a caller that has left gets an answer")
		}
		close(finish)
		if sum := <-got + <-got + <-got + <-got; sum != 1+2+2+2 {
			t.Errorf("the answers add up to %d", sum)
		}
		if synctest.Wait(); fetches != 2 || len(c.next) > 0 {
			t.Errorf("%d fetches, and %v is left", fetches, c.next)
		}
	})
}
