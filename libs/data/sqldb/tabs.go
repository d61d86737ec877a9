package sqldb

// fieldEscapes gives the letter that follows a backslash in place of a byte.
var fieldEscapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

// AppendField appends a value and a tab, as PostgreSQL's COPY and MySQL's LOAD DATA read them.
func AppendField(dst, value []byte) []byte {
	if value == nil {
		return append(dst, '\\', 'N', '\t')
	}
	plain := 0
	for at, c := range value {
		if letter := fieldEscapes[c]; letter != 0 {
			dst = append(append(dst, value[plain:at]...), '\\', letter)
			plain = at + 1
		}
	}
	return append(append(dst, value[plain:]...), '\t')
}

// EndFields ends the row of which [AppendField] has just appended the last value.
func EndFields(fields []byte) { fields[len(fields)-1] = '\n' }
