package batch

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
)

func TestRequestsThatArriveDuringAFlushShareTheNext(t *testing.T) {
	for maxSize, want := range map[int]string{0: "[[0] [1 2 3 4]]", 3: "[[0] [1 2 3] [4]]"} {
		synctest.Test(t, func(t *testing.T) {
			var batches [][]int
			finish := make(chan struct{})
			c := Batcher[string, int, []int]{MaxSize: maxSize, Flush: func(_ string, requests []int) ([]int, error) {
				<-finish
				batches = append(batches, requests)
				return requests, nil
			}}
			for i := range 4 {
				go func() {
					if result, err := c.Do(t.Context(), "db", i); err != nil || !slices.Contains(result, i) {
						t.Errorf("caller %d gets %v, %v", i, result, err)
					}
				}()
				synctest.Wait()
			}
			gone, leave := context.WithCancel(t.Context())
			leave()
			if _, err := c.Do(gone, "db", 4); err == nil {
				t.Error("a caller that has left gets a result")
			}
			close(finish)
			synctest.Wait()
			if fmt.Sprint(batches) != want || len(c.waiting) > 0 {
				t.Errorf("the batches were %v, want %s; %v is left", batches, want, c.waiting)
			}
		})
	}
}

func TestASlowFlushHoldsUpNoOtherKey(t *testing.T) {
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
		if result, _ := c.Do(t.Context(), "quick", 0); result != "quick" {
			t.Errorf("the result is %q", result)
		}
		close(finish)
	})
}
