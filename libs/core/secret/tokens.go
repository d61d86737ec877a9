package secret

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	tokenWords = "(?:" + strings.ReplaceAll(strings.Join(certainWords, "|"), " ", "[_-]?") + ")"
	// namedInText matches name=value in a form or a URL, "name": "value", and <name>value.
	namedInText = regexp.MustCompile(`(?i)([\w-]*` + tokenWords + `)(?:=|"\s*:\s*"|>)([^\s"&<;]+)`)
	webToken    = regexp.MustCompile(`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`)
)

// shortestToken keeps flags and codes from being taken for tokens.
const shortestToken = 4

// TokensIn lists the credentials that a server's reply hands out, going by their names, and any JSON
// web token. The reply may be JSON or other text.
func TokensIn(reply []byte) []string {
	if !mayHoldToken(string(reply)) {
		return nil
	}
	var document any
	if json.Unmarshal(reply, &document) != nil {
		document = string(reply)
	}
	return slices.DeleteFunc(appendTokens(nil, document, ""), func(token string) bool { return len(token) < shortestToken })
}

// IsTokenName reports whether a key or a header of that name holds a credential.
func IsTokenName(name string) bool { return mayHoldToken(name) && OfName(name) == Certain }

// tokenParts has a part of each of certainWords, and the start of a JSON web token.
var tokenParts = []string{"token", "secret", "pass", "pwd", "jwt", "bearer", "authorization", "cookie", "credential", "key", "session", "eyj"}

// mayHoldToken spares most text the patterns, which are far slower.
func mayHoldToken(text string) bool {
	lower := strings.ToLower(text)
	return slices.ContainsFunc(tokenParts, func(part string) bool { return strings.Contains(lower, part) })
}

// appendTokens walks a JSON value, which stands under name.
func appendTokens(tokens []string, value any, name string) []string {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key == "value" || key == "id" { // as in {"token": {"value": …}}
				tokens = appendTokens(tokens, value[key], name)
			} else {
				tokens = appendTokens(tokens, value[key], key)
			}
		}
	case []any:
		for _, item := range value {
			tokens = appendTokens(tokens, item, name)
		}
	case string:
		if IsTokenName(name) {
			return append(tokens, value)
		}
		if !mayHoldToken(value) {
			return tokens
		}
		for _, match := range namedInText.FindAllStringSubmatch(value, -1) {
			if IsTokenName(match[1]) {
				tokens = append(tokens, match[2])
			}
		}
		tokens = append(tokens, webToken.FindAllString(value, -1)...)
	}
	return tokens
}
