package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Likelihood is how strongly a name says that its value is a secret. Each reader draws
// its line by what it costs to hide too much: see the constants.
type Likelihood int

const (
	// Unlikely names have no word of a secret.
	Unlikely Likelihood = iota
	// Possible names, such as sslkey or auth_type, are hidden among a connection's extras.
	Possible
	// Likely names, such as token_prod, are also hidden among variables.
	Likely
	// Certain names, such as access_token, are also hidden in a server's reply, which is mostly data.
	Certain
)

// The words of each likelihood. A space in a word stands for any punctuation, or for none.
var (
	possibleWords = []string{"pass", "pwd", "key", "auth", "credential", "cookie", "signature"}
	likelyWords   = []string{
		"password", "passwd", "passphrase", "secret", "token", "bearer", "authorization",
		"api key", "access key", "private key", "service key",
		"auth header", "connection string", "service account", "keyfile dict", "webhook url",
	}
	// certainWords count only at the end of a name.
	certainWords = []string{
		"password", "passwd", "passphrase", "pwd", "secret", "token", "jwt", "bearer", "authorization", "cookie", "credential", "credentials",
		"api key", "access key", "private key", "service key", "secret key", "session key", "auth key", "session id",
	}
)

// pagingName matches the tokens that only say where a listing goes on.
var pagingName = regexp.MustCompile(`page|paging|pagination|next|prev|continu|cursor|sync|delta|skip|resume`)

// OfName judges the name of a setting, a variable, a header or a JSON key, in any letter case.
// Every attempt asks, and so does every key of a reply, so most names meet no pattern.
func OfName(name string) Likelihood {
	name = strings.ToLower(name)
	joined := strings.Map(dropPunctuation, name)
	matchesAny := func(words []string, match func(text, word string) bool) bool {
		return slices.ContainsFunc(words, func(word string) bool {
			first, second, hasTwoParts := strings.Cut(word, " ")
			if hasTwoParts {
				return match(joined, first+second)
			}
			return match(name, word)
		})
	}
	lastWord := name[strings.LastIndexAny(name, "-_. ")+1:]
	switch {
	case matchesAny(certainWords, strings.HasSuffix) && !pagingName.MatchString(name):
		return Certain
	case matchesAny(likelyWords, strings.Contains):
		return Likely
	case matchesAny(possibleWords, strings.Contains) || lastWord == "sig":
		return Possible
	default:
		return Unlikely
	}
}

func dropPunctuation(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return -1
}
