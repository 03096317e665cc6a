"""Version 1 of Berth's API: NAME_pb2 has a service's messages, and NAME_pb2_grpc its stub."""
