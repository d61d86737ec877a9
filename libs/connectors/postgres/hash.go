package postgres

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
)

// hashable matches the usual types of keys. Not every type that can be compared can be hashed.
var hashable = regexp.MustCompile(`^(text|character|numeric|smallint|integer|bigint|boolean|date|timestamp|uuid)\b`)

// HashOfKey implements [sqldb.KeyHasher]. The server sorts integers several times as fast as it groups rows, or sorts text.
func (s *session) HashOfKey(alias string, key []rows.Column) string {
	terms := make([]string, len(key))
	for i, c := range key {
		if !hashable.MatchString(c.Native) {
			return ""
		}
		value := alias + "." + syntax.Quote(c.Name)
		if len(key) == 1 && c.Type == rows.Integer {
			return value
		}
		terms[i] = fmt.Sprintf("pg_catalog.hash_array_extended(ARRAY[%s], %d)", value, i)
	}
	return strings.Join(terms, " # ")
}
