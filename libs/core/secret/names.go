package secret

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// A Likelihood is how strongly a name says that its value is a secret. Hiding too much has a cost,
// which is highest in a server's reply, so each kind of value is hidden from its own likelihood up.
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

// A wordList has words as they are looked for: the simple ones in a name, and the compound ones in its letters and digits.
type wordList struct{ simple, compound []string }

var (
	possible = listOf(possibleWords)
	likely   = listOf(likelyWords)
	certain  = listOf(certainWords)
)

func listOf(words []string) wordList {
	var list wordList
	for _, word := range words {
		if strings.Contains(word, " ") {
			list.compound = append(list.compound, strings.ReplaceAll(word, " ", ""))
		} else {
			list.simple = append(list.simple, word)
		}
	}
	return list
}

// OfName judges the name of a setting, a variable, a header or a JSON key, in any letter case.
func OfName(name string) Likelihood {
	name = strings.ToLower(name)
	joined := strings.Map(dropPunctuation, name)
	matches := func(list wordList, match func(text, word string) bool) bool {
		return slices.ContainsFunc(list.simple, func(word string) bool { return match(name, word) }) ||
			slices.ContainsFunc(list.compound, func(word string) bool { return match(joined, word) })
	}
	lastWord := name[strings.LastIndexAny(name, "-_. ")+1:]
	switch {
	case matches(certain, strings.HasSuffix) && !pagingName.MatchString(name):
		return Certain
	case matches(likely, strings.Contains):
		return Likely
	case matches(possible, strings.Contains) || lastWord == "sig":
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
