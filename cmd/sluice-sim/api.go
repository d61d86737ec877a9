package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

const (
	apiClient   = "example"
	apiSecret   = "example-secret"
	apiPageSize = 40
)

func init() {
	register(&cobra.Command{Use: "api", Short: "A JSON API behind OAuth 2, whose /claims has one more claim each minute"}, simulator{
		addr: "127.0.0.1:8020", variable: "SLUICE_CONN_PAYER",
		uri: func(addr string) string {
			return "http://" + addr + "?token_url=http://" + addr + "/token&client_id=" + apiClient + "&client_secret=" + apiSecret
		},
		open: func() (func(context.Context, net.Listener) error, error) {
			payer := &payerAPI{token: rand.Text()}
			routes := http.NewServeMux()
			routes.HandleFunc("POST /token", payer.giveToken)
			routes.HandleFunc("GET /claims", payer.listClaims)
			return serveHTTP(routes), nil
		},
	})
}

type payerAPI struct{ token string }

func (p *payerAPI) giveToken(w http.ResponseWriter, r *http.Request) {
	if id, secret, _ := r.BasicAuth(); id != apiClient || secret != apiSecret {
		answerJSON(w, http.StatusUnauthorized, map[string]any{"error": "invalid_client"})
		return
	}
	answerJSON(w, http.StatusOK, map[string]any{"access_token": p.token, "token_type": "Bearer", "expires_in": 3600})
}

// listClaims lists those of the last two hours. A claim's id is its minute since 1970, and so is a cursor.
func (p *payerAPI) listClaims(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+p.token {
		answerJSON(w, http.StatusUnauthorized, map[string]any{"error": "invalid_token"})
		return
	}
	last := time.Now().Unix() / 60
	since, _ := time.Parse(time.RFC3339, r.FormValue("since"))
	cursor, _ := strconv.ParseInt(r.FormValue("cursor"), 10, 64)
	id := max(last-119, since.Unix()/60, cursor)
	claims := []map[string]any{}
	for ; id <= last && len(claims) < apiPageSize; id++ {
		claims = append(claims, map[string]any{
			"id": id, "amount": float64(id%977) / 4, "status": []string{"open", "paid", "denied"}[id%3], "updated_at": time.Unix(id*60, 0).UTC(),
		})
	}
	page := map[string]any{"data": claims, "next": nil}
	if id <= last {
		page["next"] = id
	}
	answerJSON(w, http.StatusOK, page)
}

func answerJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
