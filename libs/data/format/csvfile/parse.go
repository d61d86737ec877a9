package csvfile

import "strconv"

// ParseNumber reads one number as a load would with that decimal mark, for text whose type is known only row by row.
func ParseNumber(text string, mark byte) (number float64, ok bool) {
	var room [32]byte
	plain, _, ok := appendNumber(room[:0], []byte(text), mark)
	if !ok {
		return 0, false
	}
	number, err := strconv.ParseFloat(string(plain), 64)
	return number, err == nil
}
