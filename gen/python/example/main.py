"""Asks a Berth server where an application goes, and what its configuration is.

pip install .. && python main.py 127.0.0.1:7470
"""
import sys
import uuid
from collections.abc import Iterator

import grpc

from berth.errors import problems, reason
from berth.v1.config_pb2 import ConfigFile, RenderConfigRequest, RenderConfigResponse
from berth.v1.config_pb2_grpc import ConfigRenderStub
from berth.v1.intent_pb2 import ResolveIntentRequest, StreamResolveIntentRequest, StreamResolveIntentResponse
from berth.v1.intent_pb2_grpc import IntentResolverStub
from berth.v1.inventory_pb2 import GetClusterRequest, ImportClustersRequest
from berth.v1.inventory_pb2_grpc import InventoryStub
from berth.v1.shared_pb2 import File


def main(channel: grpc.Channel) -> None:
    inventory = InventoryStub(channel)
    clusters = "provider,name,region\naws,paris,eu\naws,ohio,us\n"
    inventory.ImportClusters(ImportClustersRequest(document=clusters, format="csv", request_id=str(uuid.uuid4())))

    resolve = ResolveIntentRequest(file=File(text="allOf: [{selector: region=eu}]"))
    parts: Iterator[StreamResolveIntentResponse]
    parts = IntentResolverStub(channel).StreamResolveIntent(StreamResolveIntentRequest(request=resolve))
    for message in parts:
        for cluster in message.part.selected:
            print(f"selected {cluster.provider}/{cluster.name}")

    rendered: RenderConfigResponse = ConfigRenderStub(channel).RenderConfig(
        RenderConfigRequest(
            files=[ConfigFile(name="app.yaml", format="json", base=File(text="{port: 80, debug: true}"))],
            overrides=[File(name="prod.yaml", text="debug: false")],
        )
    )
    print(f"rendered {rendered.files[0].text}")

    try:
        inventory.GetCluster(GetClusterRequest(provider="aws", name="pariss"))
    except grpc.RpcError as error:
        if reason(error) != "NOT_FOUND":
            raise
        print(f"refused: {error.details()}")

    try:
        inventory.ImportClusters(ImportClustersRequest(document="name,weight\nlyon,heavy\n"))
    except grpc.RpcError as error:
        if not problems(error):
            raise
        print(f"{reason(error)} at line {problems(error)[0].line}")


if __name__ == "__main__":
    with grpc.insecure_channel(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:7470") as connection:
        main(connection)
