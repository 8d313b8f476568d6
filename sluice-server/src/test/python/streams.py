"""Opens StreamingPull calls with gRPC's Python client, and prints the status that each one ends with.

Usage: streams.py HOST:PORT SUBSCRIPTION COUNT

It prints "open" once every call has been answered or has ended. Like Google's subscriber, it never closes its own side.
"""
import sys
import threading

import grpc

endpoint, subscription, count = sys.argv[1], sys.argv[2].encode(), int(sys.argv[3])

# The fields subscription (1), stream_ack_deadline_seconds (5) and protocol_version (10) of StreamingPullRequest.
OPENING = bytes([0x0A, len(subscription)]) + subscription + bytes([0x28, 60, 0x50, 1])
KEEP_ALIVE = b""

finished = threading.Event()
answered = threading.Semaphore(0)
statuses = []


def requests():
    yield OPENING
    yield KEEP_ALIVE
    finished.wait()


def pull():
    with grpc.insecure_channel(endpoint, [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]) as channel:
        call = channel.stream_stream("/google.pubsub.v1.Subscriber/StreamingPull")(requests())
        heard = False
        try:
            for _ in call:
                if not heard:
                    heard = True
                    answered.release()
        except grpc.RpcError:
            pass
        statuses.append(f"{call.code().name} {call.details()}")
        if not heard:
            answered.release()


threads = [threading.Thread(target=pull) for _ in range(count)]
for thread in threads:
    thread.start()
for _ in threads:
    answered.acquire()
print("open", flush=True)
for thread in threads:
    thread.join()
finished.set()
print("\n".join(statuses), flush=True)
