package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sluice-workflows/sluice/libs/base/fault"
	"github.com/sluice-workflows/sluice/libs/base/texttable"
	"github.com/sluice-workflows/sluice/libs/connectors/s3/s3spec"
	"github.com/sluice-workflows/sluice/libs/core/connection"
)

// httpClient keeps its connections from one task to the next.
var httpClient = awshttp.NewBuildableClient().Freeze()

// openConnection opens the connection's bucket or, if it names none, all that it can reach.
func openConnection(ctx context.Context, c connection.Connection) (*place, error) {
	options, err := optionsOf(ctx, c)
	if err != nil {
		return nil, fault.Permanent(fmt.Errorf("connection %q: %w", c.ID, err))
	}
	query := url.Values{"region": {options.Region}}
	if options.BaseEndpoint != nil {
		query.Set("endpoint", *options.BaseEndpoint)
		query.Set("use_path_style", strconv.FormatBool(options.UsePathStyle))
	}
	return &place{client: awss3.New(options), connection: c.ID, bucket: c.Host, query: query.Encode()}, nil
}

// optionsOf takes nothing from the executor's environment for a connection that has keys.
func optionsOf(ctx context.Context, c connection.Connection) (awss3.Options, error) {
	options := awss3.Options{HTTPClient: httpClient}
	var settings s3spec.Settings
	if err := s3spec.Connector.Read(c, &settings); err != nil {
		return options, err
	}
	if c.Port != 0 || strings.Contains(c.Host, "/") || strings.Trim(c.Schema, "/") != "" {
		return options, errors.New("its host is the bucket's name alone; a server's URL goes in the setting endpoint, and a folder in the task's path")
	}
	if endpoint := cmp.Or(settings.Endpoint, settings.EndpointURL); endpoint != "" {
		address, err := url.Parse(endpoint)
		if err != nil || address.Host == "" || address.User != nil {
			return options, errors.New("endpoint is not a URL such as https://s3.example.com")
		}
		options.BaseEndpoint = &endpoint
		options.UsePathStyle = true
	}
	if settings.PathStyle != nil {
		options.UsePathStyle = *settings.PathStyle
	}
	keyID, secretKey := cmp.Or(c.Login, settings.AccessKeyID), cmp.Or(c.Password, settings.SecretAccessKey)
	var own aws.Config
	switch {
	case keyID != "" && secretKey != "":
		own.Credentials = credentials.NewStaticCredentialsProvider(keyID, secretKey, settings.SessionToken)
	case keyID+secretKey+settings.SessionToken != "":
		return options, errors.New("give both the key's id and the secret key, or neither for the executor's own credentials")
	default:
		var err error
		own, err = config.LoadDefaultConfig(ctx)
		if err != nil {
			return options, err
		}
	}
	options.Credentials = own.Credentials
	options.Region = cmp.Or(settings.Region, settings.RegionName, own.Region, "us-east-1")
	return options, nil
}

// test makes one signed request, and says what it found.
func test(ctx context.Context, c connection.Connection) (string, error) {
	p, err := openConnection(ctx, c)
	if err != nil {
		return "", err
	}
	if p.bucket != "" {
		_, err := p.client.ListObjectsV2(ctx, &awss3.ListObjectsV2Input{Bucket: &p.bucket, MaxKeys: aws.Int32(1)})
		return "listed the bucket " + p.bucket, explain(p.bucket, err)
	}
	listing, err := p.client.ListBuckets(ctx, &awss3.ListBucketsInput{})
	if codeOf(err) == "AccessDenied" {
		return "signed in, with keys that may not list buckets", nil
	}
	if err != nil {
		return "", explain("", err)
	}
	return "signed in, and found " + texttable.Count(len(listing.Buckets), "bucket"), nil
}
