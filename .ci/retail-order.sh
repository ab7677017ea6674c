#!/bin/sh
# Runs flowing-retail's order model (order-kafka.bpmn) to its end, with each step a process of its own.
set -eu

if [ $# -ne 2 ]; then
    echo "usage: $0 PERDURE MODEL" >&2
    exit 2
fi
perdure=$1
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
export PERDURE_STORE="$folder/retail.db"

# expect TEXT COMMAND…: the command succeeds, and its JSON has the text.
expect() {
    text=$1
    shift
    answer=$("$perdure" --json "$@")
    case $answer in
    *"$text"*) ;;
    *)
        echo "perdure $*: expected $text, found $answer" >&2
        exit 1
        ;;
    esac
}

# round_trip JOB VARIABLE MESSAGE: the job sends a command and notes its id; the reply comes by that id.
round_trip() {
    "$perdure" work --exec "$1=echo '{\"$2\": \"$1-1\"}'"
    expect '"outcome":"delivered"' publish "$3" --key "$1-1"
}

"$perdure" deploy "$2"
instance=$("$perdure" --json start order-kafka | sed 's/.*"instance":\([0-9]*\).*/\1/')
round_trip retrieve-payment CorrelationId_RetrievePayment PaymentReceivedEvent
round_trip fetch-goods CorrelationId_FetchGoods GoodsFetchedEvent
round_trip ship-goods CorrelationId_ShipGoods GoodsShippedEvent
expect '"state":"active"' show "$instance"
"$perdure" work --exec order-completed=true
expect '"state":"completed"' show "$instance"
"$perdure" verify
