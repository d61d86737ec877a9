package batch

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
)

func TestThoseWhoAskDuringATripShareTheNext(t *testing.T) {
	for seats, want := range map[int]string{0: "[[0] [1 2 3 4]]", 3: "[[0] [1 2 3] [4]]"} {
		synctest.Test(t, func(t *testing.T) {
			var trips [][]int
			finish := make(chan struct{})
			c := Batcher[string, int, []int]{MaxSize: seats, Flush: func(_ string, questions []int) ([]int, error) {
				<-finish
				trips = append(trips, questions)
				return questions, nil
			}}
			for i := range 4 {
				go func() {
					if answer, err := c.Do(t.Context(), "db", i); err != nil || !slices.Contains(answer, i) {
						t.Errorf("caller %d gets %v, %v", i, answer, err)
					}
				}()
				synctest.Wait()
			}
			gone, leave := context.WithCancel(t.Context())
			leave()
			if _, err := c.Do(gone, "db", 4); err == nil {
				t.Error("a caller that has left gets an answer")
			}
			close(finish)
			synctest.Wait()
			if fmt.Sprint(trips) != want || len(c.waiting) > 0 {
				t.Errorf("the trips were %v, want %s; %v is left", trips, want, c.waiting)
			}
		})
	}
}

func TestASlowTripHoldsUpNoOtherKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		c := Batcher[string, int, string]{Flush: func(key string, _ []int) (string, error) {
			if key == "slow" {
				<-finish
			}
			return key, nil
		}}
		go func() { _, _ = c.Do(t.Context(), "slow", 0) }()
		synctest.Wait()
		if answer, _ := c.Do(t.Context(), "quick", 0); answer != "quick" {
			t.Errorf("the answer is %q", answer)
		}
		close(finish)
	})
}
