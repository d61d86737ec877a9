// Command irisnative is the iris-executor over the community's driver, go-irisnative.
package main

import (
	"errors"
	"regexp"
	"strconv"

	_ "github.com/caretdev/go-irisnative" // registers "iris"

	"github.com/sluice-workflows/sluice/libs/connectors/iris"
	"github.com/sluice-workflows/sluice/libs/connectors/iris/irissql"
	"github.com/sluice-workflows/sluice/libs/platform/service"
	irisexecutor "github.com/sluice-workflows/sluice/services/iris-executor"
)

var errorCode = regexp.MustCompile(`Error Code: (\d+)|^(Access Denied)`)

// sqlCode reads the code off the text of an error, which is all that a refused login has.
func sqlCode(err error) int {
	const accessDenied = -417
	match := errorCode.FindStringSubmatch(err.Error())
	if match == nil {
		return 0
	} else if code, err := strconv.Atoi(match[1]); err == nil {
		return -code
	}
	return accessDenied
}

// refuseTLS keeps the password from going in clear where the connection calls for TLS, which this driver lacks.
func refuseTLS(dsn string) error {
	config, err := iris.ParseDSN(dsn)
	if err == nil && config.TLS != nil {
		return errors.New("go-irisnative has no TLS; use the default iris-executor, or set ssl=false to send the password in clear")
	}
	return err
}

func main() {
	service.Main("iris-executor", irisexecutor.WithDriver(irissql.Driver{Name: "iris", SQLCode: sqlCode, Check: refuseTLS}))
}
