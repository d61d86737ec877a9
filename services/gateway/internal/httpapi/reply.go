package httpapi

// A reply is a route's answer.
type reply[T any] struct{ Body T }

func mapSlice[R, D any](rows []R, describe func(R) D) []D {
	all := make([]D, len(rows))
	for i, row := range rows {
		all[i] = describe(row)
	}
	return all
}

// cutPage takes rows that were read with one more than limit, and gives the cursor of the next page if there is one.
func cutPage[R any](rows []R, limit int, cursor func(R) string) (page []R, next *string) {
	if len(rows) <= limit {
		return rows, nil
	}
	return rows[:limit], new(cursor(rows[limit-1]))
}
