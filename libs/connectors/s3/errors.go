package s3

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/aws/smithy-go"

	"github.com/sluice-workflows/sluice/libs/base/fault"
)

var errFolder = fault.Permanent(errors.New("it is a folder, not a file"))

// codeOf returns the code of a server's refusal, and nothing for any other error.
func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func isUnmetCondition(err error) bool {
	return codeOf(err) == "PreconditionFailed" || codeOf(err) == "ConditionalRequestConflict"
}

// explain tells a missing key from a missing bucket, which the library calls NotFound alike.
func explain(bucket string, err error) error {
	switch code := codeOf(err); code {
	case "NoSuchKey":
		return fs.ErrNotExist
	case "NoSuchBucket", "InvalidBucketName":
		return fault.Permanent(fmt.Errorf("there is no bucket %q; check its name, the region and the endpoint", bucket))
	case "PermanentRedirect", "MovedPermanently", "AuthorizationHeaderMalformed":
		return fault.Permanent(fmt.Errorf("the bucket %q is in another region; set region (%s)", bucket, code))
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId", "ExpiredToken":
		return fmt.Errorf("the server refused the keys (%s)", code)
	case "Forbidden": // the answer to HEAD gives no reason
		return errors.New("the server refused the keys, or they have no right to the file (Forbidden)")
	default:
		return err
	}
}
