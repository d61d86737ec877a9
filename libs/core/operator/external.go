package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sluice-workflows/sluice/libs/core/tasks"
)

const listTimeout = 5 * time.Second

// Values returns all that an input accepts: those in its metadata, then those at its URL.
func Values(ctx context.Context, in *tasks.Input) ([]string, error) {
	values := append([]string{}, in.Values...)
	if in.URL == "" {
		return values, nil
	}
	listed, err := fetchList(ctx, in.URL)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return values, fmt.Errorf("the values of %s could not be had from %s: %w", in.Name, withoutSecrets(in.URL), err)
	}
	return append(values, slices.DeleteFunc(listed, func(value string) bool { return slices.Contains(in.Values, value) })...), nil
}

func withoutSecrets(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "its URL"
	}
	parsed.User = nil
	parsed.RawQuery = ""
	return parsed.String()
}

func fetchList(ctx context.Context, address string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New("it answered " + response.Status)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, MaxSize))
	if err != nil {
		return nil, err
	}
	return parseList(body)
}

// parseList takes a JSON list, or an object that has just one. An item is a value, or has one as value, name or id.
func parseList(body []byte) (values []string, _ error) {
	var wrapper map[string]json.RawMessage
	if json.Unmarshal(body, &wrapper) == nil {
		lists := slices.DeleteFunc(slices.Collect(maps.Values(wrapper)), func(v json.RawMessage) bool { return v[0] != '[' })
		if len(lists) == 1 {
			body = lists[0]
		}
	}
	var items []json.RawMessage
	if json.Unmarshal(body, &items) != nil {
		return nil, errors.New("its answer is not a JSON list")
	}
	for _, item := range items {
		var value Scalar
		var named struct{ Value, Name, ID Scalar }
		if json.Unmarshal(item, &named) == nil {
			value = cmp.Or(named.Value, named.Name, named.ID)
		} else {
			_ = value.UnmarshalJSON(item)
		}
		if strings.TrimSpace(string(value)) != "" {
			values = append(values, string(value))
		}
	}
	return values, nil
}
