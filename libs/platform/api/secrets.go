package api

import (
	"context"
	"net/http"
)

// A Reencryption counts what is now under the gateway's first key.
type Reencryption struct {
	Connections int `json:"connections"`
	Variables   int `json:"variables"`
}

// Reencrypt puts every stored connection and variable under the first key of SLUICE_SECRET_KEY.
func (c *Client) Reencrypt(ctx context.Context) (*Reencryption, error) {
	return call[Reencryption](ctx, c, request{method: http.MethodPost, path: []string{"secrets", "reencrypt"}})
}
