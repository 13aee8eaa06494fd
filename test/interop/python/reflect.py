"""Uses a gRPC port with nothing but what its reflection says, and compares that with the SDK's own proto."""

import importlib
import json
import sys

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

address, sdk_module, calls = sys.argv[1:]
channel = grpc.insecure_channel(address)
database = ProtoReflectionDescriptorDatabase(channel)
pool = descriptor_pool.DescriptorPool(database)


def describe_field(field):
    kind = field.message_type or field.enum_type
    # One of our messages stands for both this and the client credentials flow, whose fields are the same.
    kind_name = kind and kind.full_name.replace("Password", "ClientCredentials")
    oneof = field.containing_oneof and field.containing_oneof.name
    return [field.name, field.json_name, field.number, field.type, field.is_repeated, kind_name, oneof]


def describe_method(method):
    return [method.input_type.full_name, method.output_type.full_name, method.server_streaming]


def differences(published):
    for name, service in published.services_by_name.items():
        ours = pool.FindServiceByName(f"{published.package}.{name}")
        for method in service.methods:
            if describe_method(method) != describe_method(ours.methods_by_name[method.name]):
                yield method.full_name
    for message in published.message_types_by_name.values():
        ours = pool.FindMessageTypeByName(message.full_name.replace("Password", "ClientCredentials"))
        for field in message.fields:
            if describe_field(field) != describe_field(ours.fields_by_number[field.number]):
                yield field.full_name


def call(service, name, request):
    method = pool.FindServiceByName(service).methods_by_name[name]
    request_class, response_class = map(message_factory.GetMessageClass, [method.input_type, method.output_type])
    stub = channel.unary_unary(f"/{service}/{name}", request_class.SerializeToString, response_class.FromString)
    try:
        return json_format.MessageToDict(stub(json_format.ParseDict(request, request_class())))
    except grpc.RpcError as error:
        return error.code().name


services = [pool.FindServiceByName(name).full_name for name in database.get_services()]
different = list(differences(importlib.import_module(sdk_module).DESCRIPTOR))
answers = [call(*arguments) for arguments in json.loads(calls)]
json.dump({"services": services, "different": different, "answers": answers}, sys.stdout)
