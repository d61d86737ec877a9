package irissql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-workflows/sluice/libs/data/rows"
	"github.com/sluice-workflows/sluice/libs/data/sqldb"
)

const identity = "IDENTITY"

var (
	declaredType = regexp.MustCompile(`(?i)^\s*(double precision|character varying|\w+)\s*(?:\(\s*(\d+|max)\s*(?:,\s*(\d+)\s*)?\))?`)
	// A default is a constant or a word, so nothing in `columns` can change the statement around it.
	declaredConstraint = regexp.MustCompile(`(?i)^\s*(?:(primary\s+key|not\s+null|null|unique|identity|auto_?increment)\b|default\s+((?:'[^'\x00]*')+|-?[\d.]+|\w+))`)

	serverTypes = strings.Fields("bit tinyint smallint integer bigint numeric double date time timestamp varchar longvarchar varbinary longvarbinary")
)

// declare reads a type and its constraints, such as "varchar(50) not null" or "integer primary key".
func declare(declaration string) (c sqldb.Column, err error) {
	parts := declaredType.FindStringSubmatch(declaration)
	if parts == nil {
		return c, fmt.Errorf("%q does not start with a type", declaration)
	}
	base, rest := strings.ToLower(parts[1]), declaration[len(parts[0]):]
	if base == "identity" || base == "serial" {
		base = "bigint"
		rest = identity + " " + rest
	}
	c, err = declareType(base, parts[2], parts[3], strings.TrimSpace(rest) != "")
	if err != nil {
		return c, err
	}
	var constraints []string
	for strings.TrimSpace(rest) != "" {
		match := declaredConstraint.FindStringSubmatch(rest)
		if match == nil {
			return c, fmt.Errorf("%q is not primary key, identity, not null, unique, or default with a constant", strings.TrimSpace(rest))
		}
		switch word := strings.ToUpper(strings.Join(strings.Fields(match[1]), " ")); word {
		case "PRIMARY KEY":
			c.Key = true
			c.Automatic = c.Automatic || isInteger(c.Native)
		case identity, "AUTOINCREMENT", "AUTO_INCREMENT":
			constraints = slices.Insert(constraints, 0, identity)
			c.Automatic = true
		case "":
			constraints = append(constraints, "DEFAULT "+match[2])
			c.Automatic = true
		default:
			constraints = append(constraints, word)
		}
		rest = rest[len(match[0]):]
	}
	c.Constraints = strings.Join(constraints, " ")
	return c, nil
}

// declareType leaves a size that is not given for Sluice to pick, since IRIS would take a length of 1, or no fraction.
func declareType(base, size, scale string, constrained bool) (sqldb.Column, error) {
	var column sqldb.Column
	t, isOwnName := sqldb.ParseDeclaredType(base)
	if isOwnName && size == "" && (t != rows.Integer || !constrained) {
		column.Type = t
		return column, nil
	}
	native := nativeType(base, size, scale)
	known, _, sized := strings.Cut(native, "(")
	switch {
	case !slices.Contains(serverTypes, known):
		return column, fmt.Errorf("%q is not text, boolean, integer, decimal, bytes, date, timestamp, timestamptz or a type of the server's", base)
	case sized && size == "":
		column.Type, _ = describeType(known)
	default:
		column.Target = types{}.TypeOf(native)
	}
	return column, nil
}
