package api

import (
	"context"
	"net/url"
	"strconv"

	"github.com/sluice-workflows/sluice/libs/core/operator"
)

// An OperatorList is the catalogue of custom operators.
type OperatorList struct {
	Operators []*operator.Operator `json:"operators"`
}

// InputValues is what one of an operator's inputs accepts.
type InputValues struct {
	Values []string `json:"values"`
}

// Operators lists the server's operators.
func (c *Client) Operators(ctx context.Context, private bool) (*OperatorList, error) {
	return get[OperatorList](ctx, c, url.Values{"private": {strconv.FormatBool(private)}}, "operators")
}

// InputValues lists what one of an operator's inputs accepts.
func (c *Client) InputValues(ctx context.Context, operator, input string) (*InputValues, error) {
	return get[InputValues](ctx, c, nil, "operators", operator, "inputs", input, "values")
}
