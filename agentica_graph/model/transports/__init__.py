"""The ways to a model. Each client's package is imported only if the program uses that client."""

from importlib import import_module

from ..wrappers import Unwrapped
from .base import Transport
from .through_langchain import LangChainTransport

# These lose too much of what their servers send, so only their settings are used. A subclass may
# change the wire format, and goes through LangChain.
_DIRECT = {
    "langchain_openai.ChatOpenAI": "openai_family.OpenAITransport",
    "langchain_openai.AzureChatOpenAI": "openai_family.AzureTransport",
    "langchain_deepseek.ChatDeepSeek": "openai_family.DeepSeekTransport",
    "langchain_groq.ChatGroq": "openai_family.GroqTransport",
    "langchain_mistralai.ChatMistralAI": "openai_family.MistralTransport",
    "langchain_ollama.ChatOllama": "ollama.OllamaTransport",
}
_THROUGH_LANGCHAIN = {
    "langchain_openai.BaseChatOpenAI": "relay.RelayedTransport",
    "langchain_anthropic.ChatAnthropic": "anthropic.AnthropicTransport",
    "langchain_google_genai.ChatGoogleGenerativeAI": "gemini.GeminiTransport",
    "langchain_aws.ChatBedrockConverse": "bedrock.BedrockTransport",
}


def transport_for(given: Unwrapped) -> Transport:
    classes = [
        f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(given.model).__mro__
    ]
    for place in filter(None, [_DIRECT.get(classes[0]), *map(_THROUGH_LANGCHAIN.get, classes)]):
        module, _, name = place.partition(".")
        kind: type[Transport] = getattr(import_module(f"{__name__}.{module}"), name)
        if kind.suits(given.model):
            return kind(given)
    return LangChainTransport(given)
